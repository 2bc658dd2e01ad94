"""The floors of timing.py: the bare library work of each task, with no photoz code and only the imports it needs.

    python -m benchmarks.timing_floors TASK

It runs in the folder where the task has run, and prints the CPU seconds of the part that a Python call also has.
Nothing here cleans, imputes, calibrates, flags, scores or explains.
"""

import json
import struct
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TREES = 50
TRAINING_SHARE = 0.8
QUANTILES, SUMMARIES = 41, 9  # numbers written for each galaxy
PANEL_INCHES, DPI = (3.5, 2.7), 200
BLOCK_ROWS = 16_384


def read(name: str, rows: int | None = None) -> pa.Table:
    file = pq.ParquetFile(name)
    return pa.table(next(file.iter_batches(rows))) if rows else file.read()


def numbers(column: Any) -> np.ndarray:
    """Without `to_numpy`, which imports pandas."""
    return np.from_dlpack(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)


def magnitudes(table: Any) -> np.ndarray:
    return np.array([numbers(table[name]) for name in table.column_names if name.startswith("mag_")])


def features(mags: np.ndarray) -> np.ndarray:
    """(n, features) magnitudes, pairwise colors and the color excess, from (bands, n) magnitudes."""
    blue, red = np.triu_indices(len(mags), 1)
    X = np.empty((mags.shape[1], len(mags) + len(blue) + 1), np.float32)
    for start in range(0, len(X), 2048):
        block = np.nan_to_num(mags[:, start : start + 2048], nan=20).clip(max=25)
        colors = block[blue] - block[red]
        X[start : start + 2048] = np.vstack([block, colors, colors[0] - colors[-1]]).T
    return X


def write(table: pa.Table) -> None:
    pq.write_table(table, "floor.parquet", use_dictionary=False, write_statistics=False, compression="none")


def write_estimates(z: np.ndarray) -> None:
    values = z.astype(np.float32)[:, None] + np.linspace(0, 0.1, SUMMARIES + QUANTILES, dtype=np.float32)
    write(pa.table({"values": pa.Array.from_buffers(pa.float32(), values.size, [None, pa.py_buffer(values)])}))


def draw(*pictures: Path) -> None:
    """For each PNG a figure of its size, with one straight line in each panel, as PNG and PDF."""
    from matplotlib.figure import Figure

    for picture in pictures:
        inches = np.array(struct.unpack(">II", picture.read_bytes()[16:24])) / DPI
        figure = Figure(tuple(inches), DPI)
        columns, rows = np.maximum(inches // PANEL_INCHES, 1).astype(int)
        for axes in figure.subplots(rows, columns, squeeze=False).flat:
            axes.plot([0, 1])
        figure.savefig("floor.png", pil_kwargs={"compress_level": 2})
        figure.savefig("floor.pdf")


def trees() -> Any:
    import lightgbm

    return lightgbm.Booster(model_file="floor.txt")


def estimates(booster: Any, mags: np.ndarray) -> np.ndarray:
    blocks = range(0, mags.shape[1], BLOCK_ROWS)
    return np.concatenate([booster.predict(features(mags[:, start : start + BLOCK_ROWS])) for start in blocks])


def train() -> float:
    """LightGBM's fits are those of the run: one for each held-out fold, and the last one if it was made."""
    import lightgbm

    table, counts = read("catalog.parquet"), json.loads(Path("run/run.json").read_bytes())["counts"]
    rows, held = counts["training"], counts["validation"]
    started = time.process_time()
    mags, z = magnitudes(table), numbers(table["z"])
    X = features(mags[:, :rows])
    params = {"objective": "huber", "alpha": 0.3 * z.std(), "extra_trees": True, "min_child_samples": 10}
    params |= {"num_leaves": int(np.clip(np.sqrt(rows - held) / 3, 8, 127)), "force_col_wise": True, "verbosity": -1}
    for count in [rows - held] * round(counts["calibration"] / held) + [rows] * (counts["fitted"] == rows):
        booster = lightgbm.train(params, lightgbm.Dataset(X[:count], z[:count], params=params), TREES)
    fitting = time.process_time() - started
    booster.save_model("floor.txt")
    write_estimates(estimates(booster, mags[:, rows:]))
    draw(*Path("run/figures").glob("*.png"))
    return fitting


def evaluate() -> None:
    rows = pq.ParquetFile("run/test_rows.parquet").metadata.num_rows
    estimates(trees(), magnitudes(read("catalog.parquet", rows)))
    draw(*Path("run/figures").glob("*.png"))


def predict() -> float:
    booster, table = trees(), read("catalog.parquet")
    started = time.process_time()
    z = estimates(booster, magnitudes(table))
    predicting = time.process_time() - started
    write_estimates(z)
    return predicting


def explain() -> None:
    mags = magnitudes(read("catalog.parquet"))
    trees().predict(features(mags[:, np.square(mags - mags[:, :1]).sum(axis=0).argsort()[:10]]))
    draw(Path("galaxy.png"))


def explore() -> np.ndarray:
    import healpy
    from sklearn.decomposition import PCA

    table = read("catalog.parquet")
    np.bincount(healpy.ang2pix(32, numbers(table["ra"]), numbers(table["dec"]), lonlat=True))
    X = features(magnitudes(table[:50_000]))
    PCA(0.995, svd_solver="covariance_eigh").fit_transform(X)
    draw(*Path("figures").glob("*.png"))
    return X


def umap() -> None:
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    X = explore()[:5000]
    distances, neighbors = NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X)
    UMAP(15, precomputed_knn=(neighbors, distances), random_state=0).fit_transform(X)


def inspect() -> None:
    for column in read("catalog.parquet", 200_000).columns:
        np.sort(numbers(column))


def match() -> None:
    from scipy.spatial import KDTree

    left, right = read("catalog.parquet"), read("other.parquet")
    points = []
    for table in (left, right):
        ra, dec = np.radians(numbers(table["ra"])), np.radians(numbers(table["dec"]))
        points.append(np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]))
    nearest = KDTree(points[1], balanced_tree=False).query(points[0], distance_upper_bound=np.radians(2 / 3600))[1]
    rows = np.flatnonzero(nearest < len(right))
    write(left.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)])))


def read_predictions() -> float:
    started = time.process_time()
    for _ in pq.ParquetFile("predictions.parquet").iter_batches():
        pass
    return time.process_time() - started


def nz() -> None:
    import h5py  # noqa: F401  (writes the qp files)

    for batch in pq.ParquetFile("predictions.parquet").iter_batches(columns=["z_phot", "z_quantiles"]):
        np.bincount((numbers(batch["z_quantiles"].values) * 100).astype(int))
    draw(Path("nz/nz.png"))


def simulate() -> None:
    """Reading the templates takes astropy, and each number written takes a random one."""
    import astropy.io.fits  # noqa: F401

    rng, metadata = np.random.default_rng(0), pq.ParquetFile("simulated.parquet").metadata
    values = rng.standard_normal(metadata.num_rows * metadata.num_columns, dtype=np.float32)
    write(pa.table({"values": pa.Array.from_buffers(pa.float32(), len(values), [None, pa.py_buffer(values)])}))


def save() -> float:
    booster, started = trees(), time.process_time()
    booster.save_model("floor_copy.txt")
    return time.process_time() - started


def load() -> float:
    trees()
    started = time.process_time()
    trees()
    return time.process_time() - started


if __name__ == "__main__":
    import hydra  # noqa: F401  (every command reads its settings with it)

    part = globals()[sys.argv[1]]()
    print(part if isinstance(part, float) else 0.0)
