"""The figures that `experiment=paper` has left in a sweep's folder."""

from pathlib import Path

from photoz.report.parts import Saved, Section
from photoz.runs.run import FIGURES


def section(folder: Path) -> Section:
    figures = []
    for path in sorted((folder / FIGURES).glob("paper_[0-9]_*.png")):
        _, number, subject = path.stem.split("_", 2)
        figures.append(Saved(path.stem, f"Figure {number}: {subject.replace('_', ' ')}."))
    return Section("The paper's figures", figures)
