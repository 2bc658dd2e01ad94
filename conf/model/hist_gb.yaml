# scikit-learn's histogram gradient boosting.
_target_: sklearn.ensemble.HistGradientBoostingRegressor
max_iter: 1000  # at most: boosting stops after `n_iter_no_change` trees without gain
learning_rate: 0.1
max_depth: null
max_leaf_nodes: 31
min_samples_leaf: 20
max_features: 0.6  # share of the features tried at each split
l2_regularization: 0.0
early_stopping: true
n_iter_no_change: 20

space:
  max_iter: {start: 100, stop: 1000, step: 50}
  max_depth: {start: 3, stop: 9, step: 1}
  learning_rate: [0.01, 0.1, 0.3, 1.0]
  max_features: [0.6, 0.8, 1.0]
