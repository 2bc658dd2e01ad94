# WISE x SuperCOSMOS (Bilicki et al. 2016): 18.5 million galaxies in four bands, corrected for extinction.
# Download it from http://ssa.roe.ac.uk/WISExSCOS.html. It has no spectra: to train, join it to a spectroscopic survey
# with `photoz match`, then add catalog.path=JOINED and catalog.redshift=COLUMN.
# To use the survey's mask, add catalog.mask=WISExSCOSmask.fits.gz catalog.mask_frame=galactic.
defaults: [file, _self_]

name: WISE x SuperCOSMOS
mags: [bCalCorr, rCalCorr, w1mCorr, w2mCorr]  # the column b is Galactic latitude
bands: [B, R, W1, W2]
filters: [ukschmidt_bj, bessell_R, wise_w1, wise_w2]  # kcorrect has no photographic R
ab_offsets: [0, 0, 2.70, 3.34]  # WISE publishes Vega magnitudes
redshift: zSpec
baseline: zPhoto_Corr
id: wiseID
ra: ra
dec: dec
angle_unit: deg
