# The paper's features, fitted without the most extreme 1% of training rows.
defaults: [full, _self_]
outlier_share: 0.01
