# Write a simulated catalogue in the paper's eight bands (B, R, I, J, H, K, W1, W2).
# No row is a real galaxy. To train on the simulation without a file, use `photoz train catalog=simulated`.
output: ???       # file to write; its suffix picks the format
rows: 1341577     # any number: rows are written as they are made
seed: 0           # with one seed, a small catalogue is the start of a larger one
overwrite: false  # replace `output` if it exists
