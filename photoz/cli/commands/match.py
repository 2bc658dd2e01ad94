"""`photoz match`; conf/match.yaml lists its keys."""

from pathlib import Path
from typing import Any

import numpy as np

from photoz.catalog.opening import open_source
from photoz.configs import build
from photoz.formats import ReadOptions
from photoz.workflows.match import Side, match_files


def main(config: dict[str, Any]) -> None:
    sides = [_side(config, "left"), _side(config, "right")]
    output = Path(str(config["output"])).expanduser()
    result = match_files(sides[0], sides[1], output, config["radius_arcsec"], config["overwrite"])
    pairs = len(result.pairs.left)
    median, far = np.quantile(result.pairs.separation_arcsec, [0.5, 0.95])
    print(f"{pairs:,} pairs within {config['radius_arcsec']:g} arcsec (median {median:.3f}, 95% within {far:.3f})")
    for side, rows, unplaced, lost in zip(sides, result.rows, result.unplaced, result.pairs.contested, strict=True):
        print(
            f"{side.source.name}: {rows:,} rows; {rows - pairs - lost - unplaced:,} have no neighbour, "
            f"{lost:,} lost theirs to a nearer row, {unplaced:,} have no valid position"
        )
    if result.renamed:
        print("Renamed, being in both: " + ", ".join(f"{old} -> {new}" for old, new in result.renamed.items()))
    print(f"Wrote {output}")


def _side(config: dict[str, Any], key: str) -> Side:
    source = open_source(config[key], build(ReadOptions, config[f"{key}_read"], f"{key}_read."))
    ra, dec, unit, columns = (config[f"{key}_{name}"] for name in ("ra", "dec", "angle_unit", "columns"))
    columns = [columns] if isinstance(columns, str) else columns and [str(name) for name in columns]
    return Side(key, source, str(ra), str(dec), unit, columns)
