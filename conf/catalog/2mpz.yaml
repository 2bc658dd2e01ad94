# The 2MASS Photometric Redshift catalogue (Bilicki et al. 2014): 934,175 galaxies in the paper's eight bands.
# Download it from http://ssa.roe.ac.uk/TWOMPZ.html and add catalog.path=FILE. The FITS and SQL exports both work.
# Its magnitudes are already corrected for extinction. Rows without a spectrum (ZSPEC = -999) are dropped and counted.
defaults: [file, _self_]

name: 2MPZ
mags: [BCALCORR, RCALCORR, ICALCORR, JCORR, HCORR, KCORR, W1MCORR, W2MCORR]  # the column B is Galactic latitude
bands: [B, R, I, J, H, K, W1, W2]
filters: [ukschmidt_bj, bessell_R, bessell_I, twomass_J, twomass_H, twomass_Ks, wise_w1, wise_w2]  # no photographic R, I
ab_offsets: [0, 0, 0, 0.91, 1.39, 1.85, 2.70, 3.34]  # 2MASS and WISE publish Vega magnitudes
redshift: ZSPEC
baseline: ZPHOTO
id: TWOMASSX
ra: SUPRA  # RA and DEC are radians in the FITS export; these are degrees
dec: SUPDEC
angle_unit: deg
