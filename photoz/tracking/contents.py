"""What of a finished run goes to W&B. Catalogue rows are often unpublished, so by default none do."""

import logging
from typing import Any

from photoz.models.abilities import may_hold_rows
from photoz.runs import Run
from photoz.runs import run as names
from photoz.tracking.client import import_wandb

log = logging.getLogger(__name__)

TABLES = (names.IMPORTANCES, names.TRIALS, names.DELETION, names.ZERO_POINTS)


def log_results(wandb_run: Any, run: Run, include_rows: bool) -> None:
    """Add metrics, figures, tables and the model."""
    wandb = import_wandb()
    summary = {f"test/{name}": value for name, value in run.record["metrics"].items()}
    summary |= {f"validation/{name}": value for name, value in run.record["validation"].items()}
    tables = {name: run.table(name) for name in TABLES}
    summary |= {key: row["value"] for row in tables[names.IMPORTANCES] if (key := importance_key(row))}
    wandb_run.summary.update(summary)

    tables["by_magnitude"] = run.record["by_magnitude"]
    media = {
        f"figures/{path.stem}": wandb.Image(str(path)) for path in sorted((run.folder / names.FIGURES).glob("*.png"))
    }
    for name, rows in tables.items():
        if rows:
            media[f"tables/{name.removesuffix('.csv')}"] = wandb.Table(
                list(rows[0]), [list(row.values()) for row in rows]
            )
    wandb_run.log(media)

    if not include_rows and may_hold_rows(run.config["model"]):
        log.info("This model may hold training rows, so it stays out of W&B; wandb.include_rows=true adds it.")
        return
    # An immutable, uncached entry points at the run's own file instead of copying it into the home folder.
    artifact = wandb.Artifact(f"model-{wandb_run.id}", type="model")
    for path in [*(run.folder / names.MODEL).iterdir(), *[run.folder / names.TRAINING_ROWS] * include_rows]:
        artifact.add_file(str(path), policy="immutable", skip_cache=True)
    wandb_run.log_artifact(artifact)


def importance_key(row: dict[str, Any]) -> str | None:
    return f"{row['method']}/{row['name']}" if row["level"] == "band" else None
