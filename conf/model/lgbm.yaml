# LightGBM, the paper's best model. A null setting follows the number of training rows.
_target_: photoz.models.lgbm.LightGBM
n_estimators: 1000  # at most: boosting stops after `patience` trees without gain
learning_rate: null
num_leaves: null
max_depth: -1
min_child_samples: 10
colsample_bytree: 1.0
subsample: 1.0
reg_lambda: 1.0
extra_trees: true   # draw each feature's threshold at random
huber: 0.3          # errors beyond this many standard deviations of z count linearly; null for the squared loss
max_bin: 255
patience: 30
device: cpu         # or gpu (OpenCL) or cuda, if LightGBM was built with them
n_jobs: null        # threads; null uses one on few rows, and else all

space:
  n_estimators: {start: 100, stop: 1000, step: 50}
  max_depth: {start: 3, stop: 9, step: 1}
  learning_rate: [0.01, 0.1, 0.3, 1.0]
  num_leaves: [30, 50, 100]
  min_child_samples: {start: 20, stop: 200, step: 20}
  colsample_bytree: [0.6, 0.8, 1.0]
