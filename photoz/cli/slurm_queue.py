"""Following jobs with squeue, which needs no accounting database."""

import logging
import subprocess
import time
from collections.abc import Iterator, Mapping

log = logging.getLogger(__name__)

COMPLETED = "COMPLETED"
FORGOTTEN = "UNKNOWN"  # off SLURM's list: some minutes after its end, or at once if cancelled while it waited
ENDED = (
    COMPLETED,
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "BOOT_FAIL",
    "DEADLINE",
    "NODE_FAIL",
    "PREEMPTED",
)
SQUEUE = ("squeue", "--me", "--all", "--array", "--states=all", "--noheader", "--format=%i %T")
PAUSE_SECONDS = (1.0, 30.0)  # between two looks: a twentieth of the time waited, within these bounds


def ended_jobs(names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each job's id and final state, as it ends. `names` are by job id, for the log."""
    waiting = dict.fromkeys(names, "PENDING")
    started = time.monotonic()
    while waiting:
        time.sleep(min(max((time.monotonic() - started) / 20, PAUSE_SECONDS[0]), PAUSE_SECONDS[1]))
        answer = subprocess.run(SQUEUE, capture_output=True, text=True, check=False)
        if answer.returncode:
            log.warning("squeue failed, so the wait goes on: %s", answer.stderr.strip())
            continue
        states = dict(line.strip().partition(" ")[::2] for line in answer.stdout.splitlines())
        for job_id, before in list(waiting.items()):
            waiting[job_id] = state = states.get(job_id, before if before in ENDED else FORGOTTEN)
            # A job on its way back into the queue may look ended for a moment, so it takes two looks.
            if state == COMPLETED or (state == before and state in (*ENDED, FORGOTTEN)):
                del waiting[job_id]
                yield job_id, state
            elif state != before and state in ("RUNNING", "PENDING"):
                log.info("%s (job %s) is %s", names[job_id], job_id, "running" if state == "RUNNING" else "requeued")
