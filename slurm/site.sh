# Your cluster's settings, for every script in this folder. Each can also be given in the environment.
# An empty partition, account or QOS leaves the choice to SLURM.

: "${CPU_PARTITION:=}"
: "${GPU_PARTITION:=}"
: "${ACCOUNT:=}"
: "${QOS:=}"
: "${GPUS:=gpu:1}"     # the --gres of a job that trains a network, such as gpu:a100:1
: "${CORES:=8}"        # for each job
: "${MEMORY_GB:=16}"
: "${MINUTES:=240}"    # of one attempt: a job that needs longer is requeued
: "${REQUEUES:=5}"     # the most times that it is

# Jobs inherit this shell's environment, so `module load` and `source .../activate` belong here.
: "${PYTHON:=python}"  # one that has photoz's requirements
