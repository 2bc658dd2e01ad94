"""Loading a catalog, beside the bare library call that reads the same file.

    python -m benchmarks.loading [--rows 130000 1300000] [--repeats 7] [--cpu] [--write]

The files hold simulated numbers in 20 columns, all of them needed: an id, a position, a redshift, and eight magnitudes
with errors, 2% of them marked 99. Each time is the median of calls that take turns, with the file in the page cache.
`read()` gives the columns; `labeled()` also checks and cleans them. Growth is the large file's time over the small's.
"""

import argparse
import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from astropy.table import Table

from benchmarks.tables import markdown_table, splice
from photoz.catalog import Catalog
from photoz.formats import open_table
from photoz.schema import Schema

MAGS = [f"mag_{band}" for band in "BRIJHK12"]
ERRORS = [f"err_{band}" for band in "BRIJHK12"]
SCHEMA = Schema.from_mapping(
    {"mags": MAGS, "errors": ERRORS, "redshift": "z", "id": "id", "ra": "ra", "dec": "dec", "non_detection": [99]}
)


def simulated_columns(rows: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    columns = {
        "id": 2**60 + np.arange(rows),
        "ra": rng.uniform(0, 360, rows),
        "dec": rng.uniform(-90, 90, rows),
        "z": rng.uniform(0.01, 1, rows),
    }
    for mag, error in zip(MAGS, ERRORS, strict=True):
        columns[mag] = np.where(rng.random(rows) < 0.02, 99, rng.normal(18, 1.5, rows)).astype(np.float32)
        columns[error] = rng.uniform(0.01, 0.3, rows).astype(np.float32)
    return columns


def write_datasets(columns: dict[str, np.ndarray], path: Path) -> None:
    with h5py.File(path, "w") as file:
        file.update(columns)


def read_datasets(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        return {name: dataset[:] for name, dataset in file.items()}


# Format: (suffix, writer, the bare call, its name).
FORMATS: dict[str, tuple[str, Callable, Callable, str]] = {
    "Parquet": (".parquet", lambda c, path: pq.write_table(pa.table(c), path), pq.read_table, "pyarrow `read_table`"),
    "FITS": (".fits", lambda c, path: Table(c).write(path), Table.read, "astropy `Table.read`"),
    "HDF5, compound": (".h5", lambda c, path: Table(c).write(path, path="t"), Table.read, "astropy `Table.read`"),
    "HDF5, by column": (".hdf5", write_datasets, read_datasets, "h5py `dataset[:]`"),
    "CSV": (
        ".csv",
        lambda c, path: pyarrow.csv.write_csv(pa.table(c), path),
        pyarrow.csv.read_csv,
        "pyarrow `read_csv`",
    ),
}


def measure(path: Path, bare: Callable, repeats: int, clock: Callable[[], float]) -> list[float]:
    """Seconds for the bare call, for reading, and for reading and cleaning."""
    calls = [lambda: bare(path), lambda: open_table(path).read(), lambda: Catalog(open_table(path), SCHEMA).labeled()]
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats + 1):
        for call, times in zip(calls, seconds, strict=True):
            start = clock()
            call()
            times.append(clock() - start)
    return [statistics.median(times[1:]) for times in seconds]  # the first round pays for imports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs=2, default=[130_000, 1_300_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--cpu", action="store_true", help="count CPU seconds, for a busy machine")
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    clock = time.process_time if args.cpu else time.perf_counter

    lines = []
    for name in args.formats:
        suffix, write, bare, label = FORMATS[name]
        small = None
        for rows in args.rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"galaxies{suffix}")
                write(simulated_columns(rows), path)
                base, read, labeled = measure(path, bare, args.repeats, clock)
            lines.append(
                {
                    "Format": name,
                    "Bare call": label,
                    "Rows": f"{rows:,}",
                    "Bare, ms": f"{1e3 * base:.1f}",
                    "`read()`, ms": f"{1e3 * read:.1f}",
                    "`read()` / bare": f"{read / base:.2f}",
                    "`labeled()`, ms": f"{1e3 * labeled:.1f}",
                    "`labeled()` / bare": f"{labeled / base:.2f}",
                    "Growth: bare, `read()`, `labeled()`": ", ".join(
                        f"{now / before:.1f}" for now, before in zip((base, read, labeled), small or (), strict=False)
                    ),
                }
            )
            small = base, read, labeled
    print(markdown_table(lines))
    if args.write:
        splice("loading", markdown_table(lines))


if __name__ == "__main__":
    main()
