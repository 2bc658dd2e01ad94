"""What a file cannot say about itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the `catalog.*` key of the same name. None means: take it from the file."""

    format: str | None = None  # parquet, arrow, fits, hdf5, text, ecsv or votable
    names: Sequence[str] | None = None  # text: every column's name, in order; replaces any header
    table: str | int | None = None  # FITS extension, HDF5 group or dataset, or VOTable table
    delimiter: str | None = None  # text: one character, "tab" or "whitespace"
    decimal: str | None = None  # text: "point" or "comma"
    encoding: str | None = None  # text: a Python codec's name, if not UTF-8
