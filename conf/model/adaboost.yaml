# AdaBoost.R2 on trees of depth 3.
_target_: sklearn.ensemble.AdaBoostRegressor
n_estimators: 100
learning_rate: 0.1
loss: square
max_rows: 50000  # its trees are grown one after another, on one core

space:
  n_estimators: {start: 100, stop: 1000, step: 50}
  learning_rate: [0.01, 0.1, 0.3]
