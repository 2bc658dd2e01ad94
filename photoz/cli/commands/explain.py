from pathlib import Path
from typing import Any

import numpy as np

from photoz.explain import GalaxyExplanation
from photoz.galaxies import State
from photoz.report.tables import align
from photoz.workflows.explain import explain_galaxy, write_galaxy_figure

REMARKS = {State.NEGATIVE: "negative flux", State.UNDETECTED: "not detected: limit", State.UNOBSERVED: "imputed"}


def main(config: dict[str, Any]) -> None:
    choices = {key: config[key] for key in ("id", "row", "neighbors", "catalog", "trusted")}
    found = explain_galaxy(config["run"], config["input"], **choices)
    output = Path(config["output"]).expanduser() if config["output"] else None
    figure = write_galaxy_figure(found, output, config["overwrite"])
    sections = [_summary(found), _bands(found), *[_neighbors(found)] * bool(len(found.neighbors))]
    print(*sections, *(f"Note: {note}" for note in found.notes), f"Figure: {figure}", sep="\n\n")


def _summary(found: GalaxyExplanation) -> str:
    low95, low68, high68, high95 = found.estimates.pdf.quantile([0.025, 0.16, 0.84, 0.975])[0]
    lines = [
        found.name,
        f"  z_phot {found.z_phot:.4f}, 68% [{low68:.4f}, {high68:.4f}], 95% [{low95:.4f}, {high95:.4f}]",
    ]
    if found.z_spec is not None:
        lines.append(f"  z_spec {found.z_spec:.4f}")
    if raised := [name for name, values in found.estimates.flags.items() if values[0]]:
        lines.append(f"  flags  {', '.join(raised)}")
    return "\n".join(lines)


def _bands(found: GalaxyExplanation) -> str:
    galaxy = found.galaxy
    errors = np.full(len(found.bands), np.nan) if galaxy.errors is None else galaxy.errors[0]
    measured = {
        band: [f"{mag:.3f}", f"{error:.3f}" if np.isfinite(error) else "", REMARKS.get(state, "")]
        for band, mag, error, state in zip(found.bands, found.magnitudes, errors, galaxy.state[0], strict=True)
    }
    blank = [""] * 3
    rows = [
        ["band", "magnitude", "error", "", "contribution", "+/-"],
        ["mean galaxy", *blank, f"{found.baseline:.4f}", ""],
    ]
    for name, (value, error) in found.contributions.items():
        rows.append([name, *measured.get(name, blank), f"{value:+.4f}", f"{error:.4f}"])
    return align([*rows, ["z_phot", *blank, f"{found.z_phot:.4f}", ""]])


def _neighbors(found: GalaxyExplanation) -> str:
    near = found.neighbors
    ids = range(1, len(near) + 1) if near.ids is None else near.ids.to_pylist()
    rows = [["nearest in training", "z_spec", "distance", *found.bands]]
    for name, z, distance, mags in zip(ids, near.z, found.distances, near.mags, strict=True):
        rows.append([str(name), f"{z:.4f}", f"{distance:.2f}", *(f"{m:.2f}" if np.isfinite(m) else "-" for m in mags)])
    return align(rows)
