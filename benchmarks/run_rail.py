"""Fit and run one of RAIL's estimators, in RAIL's own interpreter. peers.py calls this with a job's JSON.

Writes pdfs.hdf5 and times.json to the working directory.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rail.estimation.algos.dnf import DNFEstimator, DNFInformer
from rail.estimation.algos.flexzboost import FlexZBoostEstimator, FlexZBoostInformer
from rail.estimation.algos.gpz import GPzEstimator, GPzInformer
from rail.estimation.algos.k_nearneigh import KNearNeighEstimator, KNearNeighInformer

MISSING = 99.0
SLOWER_TREES = {"max_depth": 5, "n_estimators": 250, "learning_rate": 0.05, "subsample": 0.7, "min_child_weight": 10}
# Informer, estimator, and what differs from RAIL's defaults.
PEERS = {
    "flexzboost": (FlexZBoostInformer, FlexZBoostEstimator, {"include_mag_err": True}),
    "flexzboost_tuned": (
        FlexZBoostInformer,
        FlexZBoostEstimator,
        {
            "include_mag_err": True,
            "max_basis": 60,
            "regression_params": SLOWER_TREES | {"objective": "reg:squarederror"},
        },
    ),
    "gpz": (GPzInformer, GPzEstimator, {}),
    "knn": (KNearNeighInformer, KNearNeighEstimator, {}),
    "dnf": (DNFInformer, DNFEstimator, {}),
}


def arrays(table: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    return {name: np.nan_to_num(table[name].to_numpy(float), nan=MISSING) for name in names}


def main(job: dict) -> None:
    train, test = pd.read_parquet(job["train"]), pd.read_parquet(job["test"])
    informer, estimator, options = PEERS[job["method"]]
    options = options | {
        "hdf5_groupname": "",
        "bands": job["mags"],
        "err_bands": job["errors"],
        "ref_band": job["reference"],
        "redshift_col": "z",
        "nondetect_val": MISSING,
        "mag_limits": train[job["mags"]].quantile(0.995).to_dict(),
        "replace_error_vals": [0.1] * len(job["mags"]),
        "zmin": 0.0,
        "zmax": job["z_max"],
        "nzbins": job["grid_points"],
    }

    def stage(kind: type, **more: object) -> object:
        known = {name: value for name, value in options.items() if name in kind.config_options}
        return kind.make_stage(name=kind.name, **known, **more)

    photometry = job["mags"] + job["errors"]
    start = time.process_time()
    model = stage(informer, model="model.pkl").inform(arrays(train, [*photometry, "z"]))
    fitted = time.process_time()
    output = stage(estimator, model=model, chunk_size=len(test)).estimate(arrays(test, photometry))
    times = {"fit_seconds": fitted - start, "predict_seconds": time.process_time() - fitted}
    Path(output.path).rename("pdfs.hdf5")
    Path("times.json").write_text(json.dumps(times))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
