from functools import cache

import numpy as np
import pytest

import photoz
from photoz.catalog import Catalog
from photoz.formats import open_table

BANDS = ["a", "b", "c", "noise"]
QUICK = {"lgbm": {"folds": 1, "n_estimators": 150}, "mlp": {"folds": 1, "max_epochs": 20}, "pdfnet": {"effort": 0.05}}


def _table(rows, seed):
    """a, b and c share a brightness. Redshift follows a - b, and a - c a little; the last band is pure noise."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(18, 1, rows) + rng.normal(0, 0.25, (3, rows))
    z = 0.6 + 0.2 * (a - b) + 0.08 * (a - c) + rng.normal(0, 0.01, rows)
    return {"a": a, "b": b, "c": c, "noise": rng.normal(18, 1, rows), "z": z}


@pytest.fixture(scope="session")
def cleaned():
    return lambda model, table: Catalog(open_table(table), model.schema).labeled()[0]


@pytest.fixture(scope="session")
def known(cleaned):
    """A pipeline fitted to galaxies with a known dependence, and its training and test galaxies."""

    @cache
    def fit(name, data="full"):
        training, test = _table(1500, 0), _table(600, 1)
        settings = {"name": name} | QUICK.get(name, {"folds": 1})
        model = photoz.PhotoZ(model=settings, data=data, mags=BANDS, redshift="z").fit(training)
        return model.pipeline, cleaned(model, training), cleaned(model, test)

    return fit
