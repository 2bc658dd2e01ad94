"""Tables in and out of files. pyarrow is the interchange; each format's library loads only when it is used."""

from photoz.formats.arrays import numbers
from photoz.formats.options import ReadOptions
from photoz.formats.reading import open_table
from photoz.formats.source import Source
from photoz.formats.writing import open_writer, write_table

__all__ = ["ReadOptions", "Source", "numbers", "open_table", "open_writer", "write_table"]
