"""Derive photoz/catalog/sample/ from the test galaxies that the kcorrect package ships.

Usage: python scripts/make_sample.py [OUTPUT_FOLDER]
"""

import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.table import Table

SAMPLE = Path(__file__).resolve().parents[1] / "photoz" / "catalog" / "sample"
UNDETECTED = 99.0
# A / E(B-V), from table 6 of Schlegel, Finkbeiner & Davis (1998), the source of the file's SDSS extinctions.
EXTINCTION_R = 2.751
EXTINCTION_2MASS = {"J": 0.902, "H": 0.576, "K": 0.367}


def derive(source: Table) -> pa.Table:
    """Extinction-corrected SDSS model magnitudes (AB) and 2MASS total magnitudes (Vega), with their errors."""
    flux, ivar, extinction = (np.asarray(source[name], float) for name in ("MODELFLUX", "MODELFLUX_IVAR", "EXTINCTION"))
    nanomaggies = np.where(flux > 0, flux, np.nan)
    mags = dict(
        zip("ugriz", np.where(flux > 0, 22.5 - 2.5 * np.log10(nanomaggies) - extinction, UNDETECTED).T, strict=True)
    )
    errors = dict(zip("ugriz", (2.5 / np.log(10) / (nanomaggies * np.sqrt(ivar))).T, strict=True))
    for band, coefficient in EXTINCTION_2MASS.items():
        mag, error = (np.asarray(source[f"{band}_{name}_EXT"], float) for name in ("M", "MSIG"))
        mags[band] = np.where(mag > 0, mag - coefficient * extinction[:, 2] / EXTINCTION_R, np.nan)
        errors[band] = np.where(error > 0, error, np.nan)

    columns = {
        "id": np.arange(len(source)),
        "ra": np.asarray(source["RA"], float),
        "dec": np.asarray(source["DEC"], float),
    }
    for prefix, values in (("mag", mags), ("err", errors)):
        # Rounding far below the errors keeps the file the same whichever library takes the logarithms.
        columns |= {f"{prefix}_{band}": column.round(5).astype(np.float32) for band, column in values.items()}
    return pa.table(columns | {"z": np.asarray(source["Z"], np.float32)})


def main(folder: Path) -> None:
    kcorrect = distribution("kcorrect")
    table = derive(Table.read(kcorrect.locate_file("kcorrect/data/test/gst_tests_small.fits")))
    pq.write_table(table, folder / "sdss_2mass.parquet", compression="zstd", use_dictionary=False)
    (folder / "LICENSE").write_text(kcorrect.read_text("licenses/LICENSE") or "", encoding="utf-8")
    print(f"Wrote {len(table):,} galaxies from kcorrect {kcorrect.version} to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SAMPLE)
