# The whole paper as one sweep, ending in its tables and figures. docs/paper.md gives the readings.
# Each part runs each of its models on each of its data sets. Overrides on the command line reach every run.
parts:
  searched:
    models: [lgbm, hist_gb, random_forest, extra_trees, adaboost, knn, svr]
    data: [full_inliers, pca_inliers, full, pca]
    overrides: [search=halving, search.keep_defaults=false]
  networks:
    models: [mlp]
    data: [pca, full]
    overrides: []
  compared:
    models: [annz, polynomial, kdtree, template]
    data: [full]
    overrides: []

# Back from photoz's defaults to the paper's models.
readings:
  lgbm: [model.extra_trees=false, model.huber=null]

economize: true  # false drops the limits below, and takes many times longer
economies:
  all: [++model.folds=1, search.folds=1, search.max_rows=20000]
  hist_gb: [++model.max_rows=200000]
  random_forest: [model.space.n_estimators.stop=100, search.max_rows=4500, model.max_rows=20000]
  extra_trees: [model.space.n_estimators.stop=100, search.max_rows=4500, model.max_rows=20000]
  adaboost: [model.space.n_estimators.stop=100, search.max_rows=2000, model.max_rows=10000]
  knn: [model.max_rows=20000]
  svr: [search.max_rows=4500, model.max_rows=8000]
  annz: [model.max_rows=100000]
