# Support vector regression.
_target_: photoz.models.svr.SVR
kernel: rbf      # or linear
C: 1.0
epsilon: 0.1     # in standard deviations of the redshift
gamma: 0.5       # rbf is exp(-gamma * squared distance / sum of the features' squared interquartile ranges)
max_rows: 20000  # the fit is quadratic in the rows

space:
  kernel: [linear, rbf]
  C: [0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
