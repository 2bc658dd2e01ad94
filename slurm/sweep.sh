#!/usr/bin/env bash
# A sweep on CPU nodes, one job for each run:  slurm/sweep.sh model=lgbm,knn data=full,pca
source "$(dirname "$0")/common.sh"
exec "$PYTHON" -m photoz train -m "${LAUNCHER[@]}" "$@"
