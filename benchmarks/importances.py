"""What the explanations find, and whether retraining bears them out. Writes the tables of docs/interpretability.md.

    python -m benchmarks.importances [--rows 100000]

Nothing is timed, so the machine may be busy.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from benchmarks.tables import PAGE, markdown_table, splice
from photoz import PhotoZ
from photoz.catalog import open_catalogs
from photoz.catalog.split import Split
from photoz.configs import read_option
from photoz.explain import METHODS, Explanations, explain_model, rank_agreement
from photoz.explain.estimates import Ranking, averages, rmse_terms
from photoz.explain.model import redshifts
from photoz.galaxies import Galaxies
from photoz.workflows.splitting import SplitRows, split_catalog

MODELS = ("lgbm", "mlp")
PAPERS_FEATURES = ("B", "B-R", "W1-W2")

Row = dict[str, str]
Prepared = tuple[dict[str, Any], SplitRows]  # the schema's keys, and the rows of a default run


def prepare(catalog: str, **changes: Any) -> Prepared:
    main = open_catalogs(read_option("catalog", catalog) | changes)[0]
    return asdict(main.schema), split_catalog(main, None, Split(), 0)


def fit(model: str, schema: dict[str, Any], rows: SplitRows, data: str = "full") -> PhotoZ:
    return PhotoZ(model=model, data=data, **schema).fit_galaxies(rows.training, rows.groups)


def explain(model: PhotoZ, rows: SplitRows) -> Explanations:
    return explain_model(model.pipeline, rows.training, rows.test, 0)


def order(ranking: Ranking) -> list[str]:
    return sorted(ranking, key=ranking.__getitem__, reverse=True)


def band_rankings(schema: dict[str, Any], rows: SplitRows) -> Iterator[Row]:
    """Agreement is with the first model's permutation importance."""
    reference = None
    for name in MODELS:
        found = explain(fit(name, schema, rows, "pca"), rows)
        areas = {row["method"]: f"{row['area']:.4f} ± {row['area_error']:.4f}" for row in found.deletion}
        reference = reference or found.ranking("band")["permutation"]
        for method, bands in found.ranking("band").items():
            yield {
                "Model": name,
                "Method": METHODS[method][0],
                "Bands, first to last": " ".join(order(bands)),
                "Agreement": f"{rank_agreement({'a': reference, 'b': bands})[0, 1]:.2f}",
                "Deletion area": areas[method],
                "Top features": ", ".join(order(found.ranking("feature").get(method, {}))[:3]),
            }


def retraining(schema: dict[str, Any], rows: SplitRows) -> Iterator[Row]:
    model = fit("lgbm", schema, rows)
    found, test = explain(model, rows), rows.test

    def losses(fitted: PhotoZ, galaxies: Galaxies) -> np.ndarray:
        return rmse_terms((redshifts(fitted.pipeline, galaxies) - galaxies.z) ** 2)

    for band, label in enumerate(model.schema.bands):
        kept = np.arange(test.mags.shape[1]) != band
        fewer = replace(rows, training=_keep(rows.training, kept), test=_keep(test, kept))
        refitted = fit("lgbm", {"mags": np.array(schema["mags"])[kept].tolist()}, fewer)
        shuffled = replace(test, mags=np.where(kept, test.mags, np.random.default_rng(0).permutation(test.mags)))
        rises = np.column_stack([losses(refitted, fewer.test), losses(model, shuffled)]) - losses(model, test)[:, None]
        values = {"Redrawn (photoz)": found.ranking("band")["permutation"][label]}
        values |= averages(["Retrained without it", "Shuffled"], rises)
        row = {"Band": label} | {key: f"{value:.4f} ± {error:.4f}" for key, (value, error) in values.items()}
        yield row | {"Zero point": "{shift:+.5f} ± {error:.5f}".format(**found.zero_points[band])}


def against_the_paper(schema: dict[str, Any], rows: SplitRows) -> Iterator[Row]:
    for name in MODELS:
        found = explain(fit(name, schema, rows), rows)
        for method, features in found.ranking("feature").items():
            row = {"Model": name, "Method": METHODS[method][0], "Top features": ", ".join(order(features)[:3])}
            row |= {f"Rank of {feature}": str(order(features).index(feature) + 1) for feature in PAPERS_FEATURES}
            yield row | {"Top bands": " ".join(order(found.ranking("band")[method])[:4])}


def _keep(galaxies: Galaxies, bands: np.ndarray) -> Galaxies:
    errors = None if galaxies.errors is None else galaxies.errors[:, bands]
    return replace(galaxies, mags=galaxies.mags[:, bands], state=galaxies.state[:, bands], errors=errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000, help="of the simulated catalogue")
    logging.disable(logging.WARNING)
    real, simulated = prepare("sdss_2mass"), prepare("simulated", rows=parser.parse_args().rows)
    for make, catalog in ((band_rankings, real), (retraining, real), (against_the_paper, simulated)):
        print(table := markdown_table(list(make(*catalog))), end="\n\n", flush=True)
        splice(make.__name__, table, PAGE.with_name("interpretability.md"))


if __name__ == "__main__":
    main()
