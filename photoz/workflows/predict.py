"""Redshifts for every row of a file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from photoz.errors import PhotozError
from photoz.estimator import load
from photoz.estimator.api import CHUNK_ROWS
from photoz.formats.predictions import open_prediction_writer, with_quantiles
from photoz.runs import Run
from photoz.runs.run import RECORD
from photoz.workflows.catalogs import catalog_like


def predict(run: Path, changes: dict[str, Any], output: Path, overwrite: bool, trusted: Sequence[str]) -> Counter[str]:
    """Returns counts of rows, flags and missing values."""
    if output.exists() and not overwrite:
        raise PhotozError(f"{output} already exists. Set another output, or overwrite=true to replace it.")
    model = load(run, trusted)
    trained_on = Run.open(run).config["catalog"] if (run / RECORD).is_file() else {}
    catalog = catalog_like(model.schema, trained_on, changes)
    counts: Counter[str] = Counter()
    with open_prediction_writer(output, {}, model.schema.id) as write:
        for galaxies, _ in catalog.chunks(CHUNK_ROWS, counts=counts):
            estimates = model.pipeline.estimate(galaxies)
            write(with_quantiles(model.tabulate(galaxies, estimates), estimates.pdf))
            counts["rows"] += len(galaxies)
    return counts
