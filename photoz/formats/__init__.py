"""Tables in and out of files. pyarrow is the interchange; each format's library loads only when it is used."""

from photoz.formats.arrays import from_numpy, numbers, to_numpy
from photoz.formats.options import ReadOptions
from photoz.formats.predictions import read_predictions
from photoz.formats.reading import open_table, read_own_csv
from photoz.formats.source import Source, readable
from photoz.formats.writing import Writer, open_writer, write_table

__all__ = [
    "ReadOptions",
    "Source",
    "Writer",
    "from_numpy",
    "numbers",
    "open_table",
    "open_writer",
    "read_own_csv",
    "read_predictions",
    "readable",
    "to_numpy",
    "write_table",
]
