"""The peak memory of `photoz predict` with pdfnet and two workers, for every format that streams. Linux only.

    PHOTOZ_DATA=FOLDER python -m benchmarks.predict_memory [--rows 1000000 10000000] [--write]

A figure is the sum of the three processes' peak resident memory. That counts shared pages thrice, so it is an upper
bound. Nothing is timed, and two cases run at once. Needs 25 GB of disk.
"""

import re
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.predict_setup import launch, parser_for, require_rows, resampled, train
from benchmarks.tables import markdown_table, splice
from photoz.files import remove

# Input and output, each a name and a suffix. The slowest come first.
CASES = [
    ("folder of Parquet", "", "qp", ".hdf5"),
    ("CSV", ".csv", "CSV", ".csv"),
    ("whitespace text", ".txt", "folder of Parquet", ""),
    ("ECSV", ".ecsv", "folder of Parquet", ""),
    ("csv.gz", ".csv.gz", "folder of Parquet", ""),
    ("FITS", ".fits", "FITS", ".fits"),
    ("Parquet", ".parquet", "Parquet", ".parquet"),
    ("HDF5", ".h5", "Arrow", ".arrow"),
    ("Arrow", ".arrow", "folder of Parquet", ""),
]


def peak_megabytes(job: subprocess.Popen) -> float:
    """The kernel keeps each process's peak, so a look every 20 ms misses only the last moment."""
    peaks: dict[str, int] = {}
    looks: Counter[str] = Counter()
    while job.poll() is None:
        with suppress(OSError):  # a process has just ended
            for pid in [str(job.pid), *Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()]:
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(found[1])
                    looks[pid] += 1
        time.sleep(0.02)
    if len(peaks) < 3:
        raise SystemExit(f"Expected a parent and two workers, but saw {len(peaks)} processes. Give more rows.")
    # A library may run a brief command as it loads.
    return sum(peaks[pid] for pid, _ in looks.most_common(3)) * 1024 / 1e6


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[1_000_000, 10_000_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--inputs", nargs="+", default=[case[0] for case in CASES])
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    def measure(case: tuple[str, str, str, str]) -> dict[str, str]:
        peaks, output = [], Path(scratch, f"{CASES.index(case)}{case[3]}")
        for rows in args.rows:
            job = launch(model, resampled(args.cache.resolve(), rows, case[1]), output, "workers=2")
            peaks.append(peak_megabytes(job))
            require_rows(job, rows)
            remove(output)
        sizes = {f"MB at {rows:,} rows": f"{peak:.0f}" for rows, peak in zip(args.rows, peaks, strict=True)}
        return {"Input": case[0], "Output": case[2]} | sizes | {"Ratio": f"{peaks[1] / peaks[0]:.2f}"}

    with tempfile.TemporaryDirectory(dir=args.cache.resolve()) as scratch, ThreadPoolExecutor(2) as pool:
        model = train("pdfnet", args.effort, Path(scratch))
        table = markdown_table(list(pool.map(measure, [case for case in CASES if case[0] in args.inputs])))
    print(table)
    if args.write:
        splice("predict-memory", table)


if __name__ == "__main__":
    main()
