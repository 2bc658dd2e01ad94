# The paper's features, plus errors, missing-band marks and any extra columns.
defaults: [full, _self_]
extended: true
