import time
from collections import Counter
from typing import Any

from photoz.workflows.predict import Job, predict

CELLS = {
    "non_detection": "Not detected",
    "not_observed": "Not observed",
    "negative_flux": "Negative fluxes",
    "impossible_value": "Impossible values, taken as not observed",
    "huge_error": "Huge errors, taken as not observed",
    "invalid_extinction": "No valid extinction, taken as not observed",
    "unknown_error": "Unknown errors",
    "missing_extra": "Missing extra values",
}


def main(config: dict[str, Any]) -> None:
    start = time.monotonic()
    config |= {key: str(config[key]) for key in ("run", "input", "output", "device")}
    job = Job(**config)
    outcome = predict(job)
    counts, seconds = outcome.counts, time.monotonic() - start
    if outcome.complete and not counts and job.tasks == 1:
        print(f"{job.output} is already complete.")
        return
    resumed = f" ({counts['rows_resumed']:,} from an earlier run)" if counts["rows_resumed"] else ""
    place = f"to {job.output}" if job.tasks == 1 else f"as task {job.task} of {job.tasks}"
    print(f"Wrote {counts['rows']:,} rows{resumed} {place} in {seconds:,.1f} s")
    for line in _count_lines(counts):
        print(f"  {line}")
    if job.tasks > 1:
        print(f"{job.output} is complete." if outcome.complete else f"{job.output} appears when every task has ended.")


def _count_lines(counts: Counter[str]) -> list[str]:
    rows = max(counts["rows"], 1)
    lines = [f"{name}: {count:,} ({count / rows:.2%})" for name, count in counts.items() if name.startswith("flag_")]
    for kind, label in CELLS.items():
        cells = [f"{count:,} in {key.partition('.')[2]}" for key, count in counts.items() if key.startswith(f"{kind}.")]
        lines += [f"{label}: {', '.join(cells)}"] if cells else []
    return lines
