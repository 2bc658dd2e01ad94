# The built-in real sample: SDSS ugriz and 2MASS JHK photometry of galaxies with SDSS spectra.
# It comes from kcorrect's test data (BSD-3); photoz/catalog/sample/ gives the credit.
defaults: [file, _self_]

path: builtin:sdss_2mass
name: SDSS + 2MASS
mags: [mag_u, mag_g, mag_r, mag_i, mag_z, mag_J, mag_H, mag_K]
errors: [err_u, err_g, err_r, err_i, err_z, err_J, err_H, err_K]
bands: [u, g, r, i, z, J, H, K]
filters: [sdss_u0, sdss_g0, sdss_r0, sdss_i0, sdss_z0, twomass_J, twomass_H, twomass_Ks]
ab_offsets: [0, 0, 0, 0, 0, 0.91, 1.39, 1.85]  # 2MASS publishes Vega magnitudes
non_detection: [99]
redshift: z
id: id
ra: ra
dec: dec
angle_unit: deg
