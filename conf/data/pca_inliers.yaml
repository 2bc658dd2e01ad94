# Principal components, fitted without the most extreme 1% of training rows.
defaults: [pca, _self_]
outlier_share: 0.01
