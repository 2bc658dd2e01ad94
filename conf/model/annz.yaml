# The method of ANNz: a committee of [bands:10:10:1] networks on the magnitudes, trained by L-BFGS.
_target_: photoz.models.annz.ANNz
committee: 5
hidden: 10        # units in each of the two hidden layers
weight_decay: 0.3
max_iter: 500
inputs: magnitudes
max_rows: 300000  # over a thousand rows for each weight

space:
  weight_decay: [0.03, 0.1, 0.3, 1.0, 3.0]
  max_iter: [250, 500, 1000]
