# Simulated galaxies in the paper's eight bands, made when needed. None is real: see docs/simulation.md.
defaults: [file, _self_]

rows: 1341577  # as many as the paper had
seed: 0        # of the simulation; the top-level `seed` changes only the split and the models
simulated: true
name: Simulated SuperCOSMOS + 2MASS + WISE
mags: [mag_B, mag_R, mag_I, mag_J, mag_H, mag_K, mag_W1, mag_W2]
errors: [err_B, err_R, err_I, err_J, err_H, err_K, err_W1, err_W2]
bands: [B, R, I, J, H, K, W1, W2]
non_detection: [99]
filters: [ukschmidt_bj, bessell_R, bessell_I, twomass_J, twomass_H, twomass_Ks, wise_w1, wise_w2]
ab_offsets: [0, 0, 0, 0.91, 1.39, 1.85, 2.70, 3.34]
redshift: z
id: id
ra: ra
dec: dec
angle_unit: deg
