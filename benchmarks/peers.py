"""Run photoz and RAIL's estimators side by side, and rewrite their tables in docs/benchmarks.md.

    python -m venv rail
    rail/bin/pip install pz-rail-base pz-rail-flexzboost pz-rail-sklearn pz-rail-gpz-v1 pz-rail-dnf pyarrow
    python -m benchmarks.peers [FOLDER] --rail-python rail/bin/python [--timed]

FOLDER, by default $PHOTOZ_DATA/benchmarks, holds NAME_train.parquet and NAME_test.parquet with the columns mag_<band>
(blue to red), err_<band> and z.

Each method runs alone on one thread, and is scored from the qp file that it writes. Finished results are kept, and are
run again only if the data, or the code that made them, has changed. The tables show every kept result for this data,
but the times only of those made with --timed, which is for an otherwise idle machine.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import qp

from benchmarks.grid_scores import GRID_POINTS, grid_scores, point_scores
from benchmarks.peer_tables import peer_tables
from benchmarks.tables import PAGE, splice

HERE = Path(__file__).resolve().parent
MODELS = ["pdfnet", "lgbm_distilled", "lgbm"]
PEERS = ["flexzboost", "flexzboost_tuned", "gpz", "knn", "dnf"]
SHARES = [0.5, 0.25, 0.1]
# The top of the scoring grid. Any other set's is its highest training redshift.
Z_MAX = {"sdss_2mass": 0.6, "sdss_edr": 0.7, "boss": 1.0, "des": 2.0, "des_shift": 2.0, "dc2": 3.0}
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@dataclass(frozen=True)
class Split:
    """`reference` is the band by which coverage is binned, and which RAIL's estimators take beside the colours."""

    name: str
    train: str
    test: str
    mags: list[str]
    errors: list[str]
    reference: str
    z_max: float
    train_rows: int


def read_split(folder: Path, name: str) -> Split:
    train, test = (folder.resolve() / f"{name}_{part}.parquet" for part in ("train", "test"))
    if not (train.is_file() and test.is_file()):
        raise SystemExit(f"The set '{name}' needs both {train} and {test}.")
    table = pd.read_parquet(train)
    mags = [column for column in table if column.startswith("mag_")]
    errors = [column.replace("mag_", "err_", 1) for column in mags]
    if not mags or not {"z", *errors} <= set(table):
        raise SystemExit(f"{train} needs the columns mag_<band>, err_<band> and z, but has {', '.join(table)}.")
    usual = "mag_i" if table["z"].median() > 0.25 else "mag_r"
    reference = usual if usual in mags else mags[len(mags) // 2]
    z_max = Z_MAX.get(name, float(table["z"].max()))
    return Split(name, str(train), str(test), mags, errors, reference, z_max, len(table))


def fingerprint(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


def measure(split: Split, method: str, share: float, python: Path, script: Path) -> dict | None:
    """One method's scores and times, or None if it failed."""
    test, grid = pd.read_parquet(split.test), np.linspace(0, split.z_max, GRID_POINTS)
    z = test["z"].to_numpy(float)
    job = asdict(split) | {"method": method, "share": share, "grid_points": GRID_POINTS}
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(HERE.parent), "CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        command = [str(python), str(script), json.dumps(job)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            print(done.stderr[-2000:], file=sys.stderr)
            return None
        result = json.loads(Path(folder, "times.json").read_text())
        if (own := Path(folder, "z_phot.npy")).exists():
            result["z_phot"] = point_scores(np.load(own), z)
        # qp would list every cell of the PDFs that a peer left as NaN; they are counted below instead.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            ensemble = qp.read(f"{folder}/pdfs.hdf5")
            density = ensemble.pdf(grid)
        magnitude = test[split.reference].to_numpy(float)
        if (
            "z_phot" in result
        ):  # the scoring grid blurs the narrowest PDFs, so photoz's are also read at their own steps
            fine = grid_scores(ensemble.objdata["yvals"], ensemble.metadata["xvals"].ravel(), z, magnitude)
            result["fine_68_by_fifth"] = fine["coverage_68_by_fifth"]
    if empty := np.count_nonzero(~(density > 0).any(axis=1)):
        print(f"  {empty:,} PDFs are empty or NaN on the grid, and score as zero density")
    result |= grid_scores(density, grid, z, magnitude)
    rows = {"train_rows": round(share * split.train_rows), "test_rows": len(test)}
    return {"set": split.name, "method": method, "share": share} | rows | result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    data = os.environ.get("PHOTOZ_DATA")
    parser.add_argument("folder", type=Path, nargs="?" if data else None, default=data and Path(data, "benchmarks"))
    parser.add_argument("--timed", action="store_true", help="publish the times of these runs")
    parser.add_argument("--rail-python", type=Path, help="the interpreter that has RAIL")
    parser.add_argument("--sets", nargs="*", help="those to run (default: all; no name: only rebuild the tables)")
    parser.add_argument("--models", nargs="*", default=MODELS, help="any of conf/model (default: %(default)s)")
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS, help="default: all")
    parser.add_argument("--shares", nargs="*", type=float, default=SHARES, help="of pdfnet's learning curve")
    parser.add_argument("--results", type=Path, default=HERE / "results", help="where finished results are kept")
    parser.add_argument("--page", type=Path, default=PAGE, help="where the tables go")
    args = parser.parse_args()
    if args.peers and args.sets != [] and not (args.rail_python and args.rail_python.is_file()):
        parser.error("--rail-python must be the path of an interpreter with RAIL. To run no peer, pass a bare --peers.")
    return args


def main() -> None:
    args = parse_arguments()
    found = sorted(path.name.removesuffix("_train.parquet") for path in args.folder.glob("*_train.parquet"))
    if not found:
        raise SystemExit(f"{args.folder} holds no NAME_train.parquet.")
    splits = [read_split(args.folder, name) for name in dict.fromkeys([*found, *(args.sets or [])])]
    product = [*HERE.parent.glob("photoz/**/*.py"), *HERE.parent.glob("conf/**/*.yaml")]
    ours, theirs = HERE / "run_photoz.py", HERE / "run_rail.py"
    our_code, their_code = (fingerprint([HERE / "grid_scores.py", *files]) for files in ([ours, *product], [theirs]))
    curve = [("pdfnet", share) for share in args.shares if "pdfnet" in args.models]
    runs = [(*run, Path(sys.executable), ours, our_code) for run in [(name, 1.0) for name in args.models] + curve]
    runs += [(name, 1.0, args.rail_python, theirs, their_code) for name in args.peers]

    results, failed = [], []
    for split in splits:
        kept = args.results / f"{split.name}-{fingerprint([Path(split.train), Path(split.test)])}"
        for method, share, python, script, code in runs if args.sets is None or split.name in args.sets else []:
            path = kept / f"{'rail' if script == theirs else 'photoz'}-{method}-{share:g}.json"
            before = json.loads(path.read_text()) if path.exists() else {}
            if before.get("code") == code and (before["timed"] or not args.timed):
                continue
            print(f"{split.name}: {method}, {share:.0%} of the spectra", flush=True)
            path.unlink(missing_ok=True)
            if (result := measure(split, method, share, python.absolute(), script)) is None:
                failed.append(f"{method} on {split.name}")
                continue
            result |= {"peer": script == theirs, "code": code, "timed": args.timed}
            kept.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(json.dumps(result))
            path.with_suffix(".part").replace(path)
        results += [json.loads(path.read_text()) for path in sorted(kept.glob("*.json"))]

    for name, table in peer_tables(results).items():
        splice(name, table, args.page)
        print(f"\n{table}")
    if failed:
        raise SystemExit(f"Failed, and left out of the tables: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
