# Successive halving: many candidates on few rows, then the best third on three times as many.
defaults: [none, _self_]
strategy: halving
