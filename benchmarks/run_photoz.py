"""Fit and run one photoz model with its default settings. peers.py calls this with a job's JSON.

Writes pdfs.hdf5, z_phot.npy and times.json to the working directory.
"""

import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from photoz import PhotoZ
from photoz.formats.qp import open_qp_writer

# What photoz and torch load on first use. Times leave imports out, as they do for RAIL.
LAZY_IMPORTS = [
    "h5py",
    "lightgbm",
    "sklearn.linear_model",
    "sklearn.impute",
    "scipy.stats",
    "pytorch_lightning",
    "torch._dynamo",
]


def main(job: dict) -> None:
    for name in LAZY_IMPORTS:
        importlib.import_module(name)
    train = pd.read_parquet(job["train"])
    if job["share"] < 1:
        train = train.sample(frac=job["share"], random_state=0)
    test = pd.read_parquet(job["test"], columns=job["mags"] + job["errors"])
    model = PhotoZ(mags=job["mags"], errors=job["errors"], redshift="z", model=job["method"], data="extended")

    start = time.process_time()
    model.fit(train)
    fitted = time.process_time()
    with open_qp_writer("pdfs.hdf5") as writer:
        writer.write(model.pdf(test))
    times = {"fit_seconds": fitted - start, "predict_seconds": time.process_time() - fitted}
    Path("times.json").write_text(json.dumps(times))
    np.save("z_phot.npy", model.predict(test)["z_phot"].to_numpy())


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
