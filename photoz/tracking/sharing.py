"""Uploading finished runs, and a W&B Report that compares them."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from photoz.errors import PhotozError
from photoz.runs import Run
from photoz.runs import run as names
from photoz.tracking.client import import_wandb
from photoz.tracking.contents import importance_key
from photoz.tracking.tracker import Tracking, track

log = logging.getLogger(__name__)

WIDTH = 24  # of a W&B panel grid


def upload(run: Run, group: str, entity: str, project: str) -> str:
    """Send a run to the server unless it is there already. Returns its W&B id."""
    identity, own = run.record["wandb"], Tracking(**run.config["wandb"])
    if identity and identity["mode"] == "online" and (own.entity or entity, own.project) == (entity, project):
        return identity["id"]
    if not (
        identity
        and Path(identity["folder"]).parent == (run.folder / "wandb").resolve()
        and Path(identity["folder"]).is_dir()
    ):
        # W&B's offline record points at files by absolute path, so a run that has moved is logged afresh.
        identity = _log_again(run, replace(own, mode="offline"), group)
    log.info("Uploading %s", run.name)
    # W&B has no Python call for this.
    command = ["sync", "--yes", "--include-synced", "--include-online", f"--entity={entity}", f"--project={project}"]
    done = subprocess.run([sys.executable, "-m", "wandb", *command, identity["folder"]], capture_output=True, text=True)
    if done.returncode or "ERROR" in done.stderr:
        raise PhotozError(f"W&B could not upload {run.name}: {done.stderr.strip()[-500:]}\nRun `photoz share` again.")
    return identity["id"]


def _log_again(run: Run, settings: Tracking, group: str) -> dict[str, str]:
    config = run.config | {"choices": run.record["choices"]}
    with track(settings, run.folder, group, config, run.record["id"]) as tracker:
        steps: dict[int, dict[str, float]] = {}
        for row in run.table(names.CURVES):
            steps.setdefault(row["step"], {})[row["name"]] = row["value"]
        for step, losses in steps.items():
            tracker.step(step, losses)
        tracker.results(run)
        if tracker.identity is None:
            raise PhotozError(f"W&B could not log {run.name}, for the reason given above.")
        return tracker.identity


def save_report(
    title: str, sections: Sequence[tuple[str, str, Sequence[Run]]], ids: dict[Path, str], entity: str, project: str
) -> Any:
    """Each section is (heading, leaderboard as text, runs on the same test rows). Returns the saved Report."""
    import_wandb()
    import wandb_workspaces.reports.v2 as wr

    blocks: list[Any] = []
    for heading, leaderboard, runs in sections:
        own = [ids[run.folder] for run in runs]
        scores = [wr.BarPlot(title=f"Test {name}", metrics=[f"test/{name}"]) for name in ("rmse", "nmad", "cde_loss")]
        curves = sorted({row["name"] for run in runs for row in run.table(names.CURVES)})
        importances: dict[str, dict[str, None]] = {}
        for row in (row for run in runs for row in run.table(names.IMPORTANCES)):
            if key := importance_key(row):
                importances.setdefault(row["method"], {})[key] = None
        figures = sorted({path.stem for run in runs for path in (run.folder / names.FIGURES).glob("*.png")})
        grids: dict[str, list[Any]] = {
            "Scores": scores,
            "Learning curves": [wr.LinePlot(title=name, x="Step", y=[name]) for name in curves],
            "Importance of each band, by method": [
                wr.BarPlot(title=method, metrics=list(keys), max_bars_to_show=100)
                for method, keys in importances.items()
            ],
            "Figures": [wr.MediaBrowser(title=name, media_keys=[f"figures/{name}"], num_columns=2) for name in figures],
        }
        # A code block keeps names from users' files as text.
        blocks += [wr.H1(heading), wr.CodeBlock(leaderboard, language=None)]
        for name, panels in grids.items():
            across = 1 if name == "Figures" else 3
            for index, panel in enumerate(panels):
                panel.layout = wr.Layout(
                    x=index % across * WIDTH // across, y=index // across * 9, w=WIDTH // across, h=9
                )
            if panels:
                runset = wr.Runset(entity=entity, project=project, filters=f"ID in {own!r}")
                blocks += [wr.H2(name), wr.PanelGrid(runsets=[runset], panels=panels)]
    return wr.Report(entity=entity, project=project, title=title, blocks=blocks, width="fluid").save()
