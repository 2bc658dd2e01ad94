# Read by the other scripts: turns site.sh into the photoz command and its launcher's settings.
set -euo pipefail
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$HERE/site.sh"
export PYTHONPATH="$(dirname "$HERE")${PYTHONPATH:+:$PYTHONPATH}"

LAUNCHER=(
  hydra/launcher=slurm
  "hydra.launcher.partition='$CPU_PARTITION'"
  "hydra.launcher.account='$ACCOUNT'"
  "hydra.launcher.qos='$QOS'"
  "hydra.launcher.cpus_per_task=$CORES"
  "hydra.launcher.mem_gb=$MEMORY_GB"
  "hydra.launcher.timeout_min=$MINUTES"
  "hydra.launcher.max_num_timeout=$REQUEUES"
)
