#!/usr/bin/env bash
# One task of predict.sh's array. Near its time limit SLURM sends USR2, and the task goes back into the queue.
requeue() {
  if ((${SLURM_RESTART_COUNT:-0} < REQUEUES)); then scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; fi
}
trap requeue USR2
# In the background, since bash runs a trap only between commands.
"$PYTHON" -m photoz predict "task=$SLURM_ARRAY_TASK_ID" "$@" &
task=$!
wait "$task" || wait "$task"  # the trap cuts the first wait short
