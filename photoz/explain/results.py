"""A model's explanations as three tables, and their files."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from photoz.explain.estimates import Ranking
from photoz.formats import read_own_csv, write_table
from photoz.formats.cells import converted

METHODS = {
    "permutation": (
        "Permutation",
        "Rise in RMSE without a band, which is redrawn to suit the other bands. A feature is simply shuffled.",
    ),
    "shapley": ("Band Shapley", "Mean size, in redshift, of a band's step as a training galaxy turns into a test one."),
    "tree_shap": ("TreeSHAP", "Mean size, in redshift, of LightGBM's own SHAP values."),
    "gain": ("Gain", "Share of the fall in training loss from the trees' splits."),
    "splits": ("Splits", "Share of the trees' splits."),
    "integrated_gradients": (
        "Integrated gradients",
        "Mean size, in redshift, of Captum's attributions along the path from a training galaxy.",
    ),
    "gradient_shap": ("Gradient SHAP", "Mean size, in redshift, of Captum's attributions from many training galaxies."),
}


@dataclass(frozen=True)
class Explanations:
    """Rows of the tables that docs/interpretability.md describes. Errors are standard errors.

    importances  method, level, name, value, error
    deletion     method, removed, name, rmse, error, area, area_error
    zero_points  name, shift, error
    """

    importances: list[dict[str, Any]]
    deletion: list[dict[str, Any]]
    zero_points: list[dict[str, Any]]

    def ranking(self, level: str) -> dict[str, Ranking]:
        """Each method's values and errors by name, at level `band` or `feature`."""
        rankings: dict[str, Ranking] = {}
        for row in self.importances:
            if row["level"] == level:
                rankings.setdefault(row["method"], {})[row["name"]] = row["value"], row["error"]
        return rankings

    def most_faithful(self) -> str:
        """The method whose order of bands, when they are hidden in turn, raises the error fastest."""
        return max((row for row in self.deletion if row["method"] != "random"), key=lambda row: row["area"])["method"]

    def write(self, folder: Path) -> None:
        for table in fields(self):
            write_table(pa.Table.from_pylist(getattr(self, table.name)), folder / f"{table.name}.csv")


def read_explanations(folder: Path) -> Explanations | None:
    """None for a run that was not explained."""
    paths = [folder / f"{table.name}.csv" for table in fields(Explanations)]
    if not all(path.is_file() for path in paths):
        return None
    return Explanations(*map(_read, paths))


def _read(path: Path) -> list[dict[str, Any]]:
    """The names are declared to be text, since a band may be called 3.6."""
    table = read_own_csv(path, name=pa.string())
    names = converted(table["name"], pa.string(), ".")
    return table.set_column(table.column_names.index("name"), "name", names).to_pylist()
