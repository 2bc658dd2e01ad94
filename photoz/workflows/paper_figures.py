"""The paper's eight figures, from the experiment's finished runs."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from photoz.catalog.opening import read_selection
from photoz.estimator import load
from photoz.explain import explain_model
from photoz.explain.results import METHODS
from photoz.galaxies import Galaxies
from photoz.plots.accuracy import photo_against_spec, residuals
from photoz.plots.explanations import importance_bars
from photoz.plots.style import save
from photoz.runs import Run
from photoz.workflows.explore import Sampling, catalog_figures

ORDER = ("sky", "embeddings", "distributions", "residuals", "photo_against_spec", "components", "importances", "colors")
SHOWN_MODELS = ("lgbm", "mlp", "annz")
TOP_FEATURES = 15


def write_paper_figures(runs: Sequence[Run], folder: Path) -> None:
    """paper_1_sky to paper_8_colors, as PNG and PDF. Validation rows choose the runs that they show."""
    ranked = sorted(runs, key=lambda run: run.record["validation"]["rmse"])
    best_of = {run.record["choices"]["model"]: run for run in reversed(ranked)}
    shown = {run.name: run for run in [ranked[0], *(best_of[name] for name in SHOWN_MODELS if name in best_of)]}
    explained = best_of.get("lgbm", ranked[0])
    record, seed = explained.record, explained.config["seed"]

    def write(name: str, figure: Figure) -> None:
        save(figure, folder / f"paper_{ORDER.index(name) + 1}_{name}", record["simulated"])

    z = explained.predictions["z_spec"].to_numpy()
    estimates = {name: run.predictions["z_phot"].to_numpy() for name, run in shown.items()}
    write("residuals", residuals(estimates, z, ranked[0].record["metrics"]))
    write("photo_against_spec", photo_against_spec(estimates, z, [r.record["metrics"]["r2"] for r in shown.values()]))

    model, training, test = load(explained.folder), explained.training_rows(), explained.test_rows()
    found = explain_model(model.pipeline, training, test, seed)
    rankings = found.ranking("feature") or found.ranking("band")
    series = {METHODS[method][0]: ranking for method, ranking in rankings.items()}
    write("importances", importance_bars(series, TOP_FEATURES, title=explained.name))

    footprint = read_selection(explained.config["catalog"]).footprint
    galaxies = Galaxies.concatenate([training, test])
    for name, figure in catalog_figures(galaxies, model.schema, footprint, record["catalog"], Sampling.default(seed)):
        write(name, figure)
