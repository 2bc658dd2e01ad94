# The mean redshift of the nearest training galaxies.
_target_: sklearn.neighbors.KNeighborsRegressor
n_neighbors: 15
weights: uniform
algorithm: auto   # the paper's ball_tree finds the same neighbors, more slowly
n_jobs: null
max_rows: 100000  # each prediction is compared with every row kept

space:
  n_neighbors: {start: 5, stop: 455, step: 50}
