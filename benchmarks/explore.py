"""How the time of `photoz explore` grows with the catalogue, on simulated galaxies under a latitude cut.

    python -m benchmarks.explore [--publish]

The rows are read before the clock starts. UMAP is compiled first, which would otherwise add the same time to both.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.tables import markdown_table, splice
from photoz.catalog import open_catalogs
from photoz.configs import read_option
from photoz.plots.style import save
from photoz.workflows.explore import Sampling, catalog_figures

SMALL, LARGE = 130_000, 1_300_000


def seconds(rows: int, folder: Path) -> float:
    sampling = Sampling.default(seed=0)
    catalog, _ = open_catalogs(read_option("catalog", "simulated") | {"rows": rows, "min_abs_latitude_deg": 5})
    galaxies, _ = catalog.labeled()
    started = time.perf_counter()
    for name, figure in catalog_figures(galaxies, catalog.schema, catalog.selection.footprint, catalog.name, sampling):
        save(figure, folder / name, catalog.simulated)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--publish", action="store_true", help="write the table into docs/benchmarks.md")
    publish = parser.parse_args().publish
    with tempfile.TemporaryDirectory() as folder:
        first, small, large = (seconds(rows, Path(folder)) for rows in (SMALL, SMALL, LARGE))
    table = [{"Simulated rows": f"{rows:,}", "Seconds": f"{t:.1f}"} for rows, t in ((SMALL, small), (LARGE, large))]
    caption = (
        f"`photoz explore` takes {large / small:.2f} times as long on ten times the rows, beyond reading them. "
        f"Loading and compiling, mostly of UMAP, add {first - small:.0f} s to each command."
    )
    print(markdown := f"{caption}\n\n{markdown_table(table)}")
    if publish:
        splice("explore", markdown)


if __name__ == "__main__":
    main()
