#!/usr/bin/env bash
# One sweep, with networks on GPU nodes and all other models on CPU nodes:  slurm/sweep_gpu.sh model=lgbm,mlp,pdfnet
source "$(dirname "$0")/common.sh"
NETWORKS=("hydra.launcher.networks.partition='$GPU_PARTITION'" "hydra.launcher.networks.gres='$GPUS'")
exec "$PYTHON" -m photoz train -m "${LAUNCHER[@]}" "${NETWORKS[@]}" "$@"
