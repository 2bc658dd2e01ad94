"""Explain a run's model over its test rows, or its redshift for one galaxy."""

from pathlib import Path

from photoz.estimator import PhotoZ
from photoz.explain import explain_model
from photoz.galaxies import Galaxies


def write_explanations(model: PhotoZ, training: Galaxies, test: Galaxies, folder: Path) -> None:
    """Write importances.csv, deletion.csv and zero_points.csv. They hold averages only, and no galaxy's values."""
    explain_model(model.pipeline, training, test, model.recipe.seed).write(folder)
