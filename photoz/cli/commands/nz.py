"""`photoz nz`; conf/nz.yaml lists its keys."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from photoz.report.tables import Cell, Number, Table, as_text
from photoz.workflows.nz import Binning, nz

HEADER = ["bin", "z_phot", "galaxies", "mean redshift", "uncorrected", "effective spectra", "outside training"]


def main(config: dict[str, Any]) -> None:
    run, predictions, output = (Path(str(config[key])).expanduser() for key in ("run", "input", "output"))
    binning = Binning(**{field.name: config[field.name] for field in fields(Binning)})
    result = nz(run, predictions, output, binning, config["overwrite"])
    rows: list[list[Cell]] = [
        [
            str(row["bin"]),
            f"{row['z_low']:.3f} to {row['z_high']:.3f}",
            Number(row["galaxies"], ","),
            Number(row["mean"], error=row["mean_error"] if row["mean_error"] > 0 else None),
            Number(row["stacked_mean"]),
            Number(row["effective_spectra"], ",.0f"),
            Number(row["outside_training"], ".1%"),
        ]
        for row in result.table.to_pylist()
    ]
    counts = result.counts
    print(f"Binned {counts['rows_binned']:,} of {counts['rows_read']:,} galaxies{' (simulated)' * result.simulated}")
    for key, count in counts.items():
        if (reason := key.removeprefix("left_out_")) != key:
            print(f"  left out {count:,}: {reason if reason.startswith('flag_') else reason.replace('_', ' ')}")
    print(f"\n{as_text(Table('bins', '', HEADER, rows))}\n")
    print("Errors are 68%. They include the finite training set, but not its sample variance or wrong spectra.")
    print(f"Wrote {output}")
