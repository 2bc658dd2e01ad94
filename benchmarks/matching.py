"""Time and peak memory of `photoz match` on simulated positions, and a check of its pairs.

    python -m benchmarks.matching [--rows 20000000 1000000]

The large file has an id, a position and eight magnitudes. Each row of the small one is a row of the large one moved
by 0.3 arcsec, so the right pairs are known.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from photoz.formats import open_table, open_writer

BLOCK_ROWS = 500_000


def write_catalogs(folder: Path, large_rows: int, small_rows: int) -> None:
    rng = np.random.default_rng(0)
    with open_writer(folder / "large.parquet") as large, open_writer(folder / "small.parquet") as small:
        for start in range(0, large_rows, BLOCK_ROWS):
            ids = np.arange(start, min(start + BLOCK_ROWS, large_rows))
            ra, dec = rng.uniform(0, 360, len(ids)), np.degrees(np.arcsin(rng.uniform(-1, 1, len(ids))))
            mags = {f"mag_{band}": rng.uniform(14, 20, len(ids)).astype(np.float32) for band in range(8)}
            large.write(pa.table({"id": ids, "ra": ra, "dec": dec} | mags))
            rows = rng.choice(len(ids), len(ids) * small_rows // large_rows, replace=False)
            moved = dec[rows] - np.sign(dec[rows]) * 0.3 / 3600
            small.write(pa.table({"parent": ids[rows], "ra": ra[rows], "dec": moved}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs=2, default=[20_000_000, 1_000_000], metavar=("LARGE", "SMALL"))
    large_rows, small_rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        write_catalogs(Path(folder), large_rows, small_rows)
        paths = [f"left={folder}/large.parquet", f"right={folder}/small.parquet", f"output={folder}/pairs.parquet"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "photoz", "match", *paths], check=True)
        seconds = time.perf_counter() - start
        pairs = open_table(Path(folder, "pairs.parquet")).read(["id", "parent"])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    right = np.count_nonzero(pairs["id"].to_numpy() == pairs["parent"].to_numpy())
    print(f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} CPU s), peak memory {peak / 1e9:.2f} GB")
    print(f"{right:,} of the {len(pairs):,} pairs are the planted ones")


if __name__ == "__main__":
    main()
