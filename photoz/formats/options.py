"""What a file cannot say about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class ReadOptions:
    """Each field but the last is the `catalog.*` key of the same name. None means: take it from the file."""

    format: str | None = None  # parquet, arrow, fits, hdf5, text, ecsv or votable
    names: Sequence[str] | None = None  # text: every column's name, in order
    table: str | int | None = None  # FITS extension, HDF5 group or dataset, or VOTable table
    delimiter: str | None = None  # text: one character, "tab" or "whitespace"
    decimal: str | None = None  # text: "point" or "comma"
    encoding: str | None = None  # text: a Python codec's name, if not UTF-8
    replaced_header: Sequence[str] | None = None  # the only header that `names` replace; None means any

    def for_others(self, replaced_header: Sequence[str]) -> Self:
        """For files besides the one that `names` were listed for: they keep any header that differs from that one's."""
        return self if self.replaced_header is not None else replace(self, replaced_header=replaced_header)
