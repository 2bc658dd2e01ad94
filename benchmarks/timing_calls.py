"""One Python call of timing.py, in a folder that holds a catalogue and a run. Prints the call's own CPU seconds.

python -m benchmarks.timing_calls CALL BANDS
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import lightgbm  # noqa: F401  (imports are left out of a call's time, and of its floor)
import pandas as pd

import photoz
from benchmarks.timing_floors import TRAINING_SHARE, TREES
from photoz.files import remove


def prepared(call: str, bands: int) -> Callable[[], object]:
    if call == "read_predictions":
        return lambda: sum(len(pdf) for _, pdf in photoz.read_predictions("predictions.parquet"))
    if call == "fit":
        table = pd.read_parquet("catalog.parquet")
        mags, errors = ([f"{kind}_{band}" for band in range(bands)] for kind in ("mag", "err"))
        settings = {"name": "lgbm", "n_estimators": TREES, "patience": TREES}
        fresh = photoz.PhotoZ(model=settings, mags=mags, errors=errors, redshift="z", id="id", ra="ra", dec="dec")
        return lambda: fresh.fit(table[: int(TRAINING_SHARE * len(table))])
    model = photoz.load("run")
    if call == "load":
        return lambda: photoz.load("run")
    if call == "save":
        remove(Path("saved"))
        return lambda: model.save("saved")
    table = pd.read_parquet("catalog.parquet")
    return lambda: getattr(model, call)(table)


if __name__ == "__main__":
    task = prepared(sys.argv[1], int(sys.argv[2]))
    started = time.process_time()
    task()
    print(time.process_time() - started)
