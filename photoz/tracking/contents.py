"""What of a finished run goes to W&B. Catalogue rows are often unpublished, so by default none do."""

import logging
from typing import Any

from photoz.runs import Run
from photoz.runs import run as names
from photoz.tracking.client import import_wandb

log = logging.getLogger(__name__)

TABLES = (names.IMPORTANCES, names.TRIALS, names.DELETION, names.ZERO_POINTS)
# Regressors known to keep no training rows. Any other may, as knn and svr do.
ROW_FREE = {
    *("LightGBM", "DistilledLightGBM", "MLP", "PDFNet", "ANNz", "Polynomial", "KDTree", "TemplateFit"),
    *("RandomForestRegressor", "ExtraTreesRegressor", "HistGradientBoostingRegressor", "AdaBoostRegressor"),
    "DecisionTreeRegressor",
}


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


def may_hold_rows(model: Any) -> bool:
    """Whether a model's config names any class, nested ones too, that is not known to be free of rows."""
    if isinstance(model, list):
        return any(map(may_hold_rows, model))
    if not isinstance(model, dict):
        return False
    if target := model.get("_target_"):
        known = target.startswith(("photoz.", "sklearn.")) and target.rpartition(".")[2] in ROW_FREE
        return not known or may_hold_rows(list(model.values()))
    return may_hold_rows(list(model.values()))
