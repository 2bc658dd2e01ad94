"""The main job: its accuracy on the real sample beside plain LightGBM, and its memory on the full simulation.

    python -m benchmarks.main_job

Plain LightGBM is `LGBMRegressor()` on the same training rows and features. Nothing is timed.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lightgbm import LGBMRegressor

import photoz
from benchmarks.tables import markdown_table, splice
from photoz.metrics import point_metrics
from photoz.runs import Run, find_runs


def sweep(folder: Path, *overrides: str) -> tuple[list[Run], float]:
    """The runs of `-m model=lgbm,mlp`, and the process's peak memory in GB."""
    command = [sys.executable, "-m", "photoz", "train", "-m", "model=lgbm,mlp", *overrides, f"run_dir={folder}"]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return find_runs(folder), usage.ru_maxrss * 1024 / 1e9


def plain_scores(run: Run) -> dict[str, float]:
    features, training, test = photoz.load(run.folder).pipeline.features, run.training_rows(), run.test_rows()
    booster = LGBMRegressor(verbosity=-1).fit(features.transform(training), training.z).booster_
    return point_metrics(booster.predict(features.transform(test)), test.z)


def accuracy(folder: Path) -> str:
    rows: dict[tuple[str, int], dict[str, object]] = {}
    for run in sweep(folder, "data=full,pca", "seed=0,1,2,3,4", "report=false", "wandb=disabled")[0]:
        model, data, seed = run.record["choices"]["model"], run.record["choices"]["data"], run.config["seed"]
        plain, own = plain_scores(run), run.record["metrics"]
        row = rows.setdefault((data, seed), {"`data=`": data, "Seed": seed, "Plain RMSE": f"{plain['rmse']:.4f}"})
        row[f"`{model}` RMSE"] = f"{own['rmse']:.4f}"
        row[f"`{model}` NMAD / plain"] = f"{own['nmad'] / plain['nmad']:.2f}"
    return markdown_table(list(rows.values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs, peak = sweep(Path(scratch, "simulated"), "data=pca", "catalog=simulated")
        rows = runs[0].record["counts"]["rows_read"]
        memory = f"On {rows:,} simulated galaxies the sweep, with its reports, peaks at {peak:.1f} GB."
        text = f"{accuracy(Path(scratch, 'real'))}\n\n{memory}"
    print(text)
    splice("main-job", text)


if __name__ == "__main__":
    main()
