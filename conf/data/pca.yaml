# Principal components of the paper's features.
defaults: [full, _self_]
pca_variance: 0.995
