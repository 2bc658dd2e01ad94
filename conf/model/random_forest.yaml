# A random forest: the mean of trees grown on bootstrap samples.
_target_: sklearn.ensemble.RandomForestRegressor
n_estimators: 100
max_depth: 12
min_samples_leaf: 5
max_features: 0.33  # share of the features tried at each split
n_jobs: -1
max_rows: 100000

space:
  n_estimators: {start: 100, stop: 1000, step: 50}
  max_depth: {start: 3, stop: 9, step: 1}
  min_samples_leaf: {start: 5, stop: 200, step: 5}
  max_features: [0.6, 0.8, 1.0]
