# Random search: every candidate on all the search's rows.
defaults: [none, _self_]
strategy: random
candidates: 12
