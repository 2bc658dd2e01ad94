"""Choose the reader for a path or an object."""

from pathlib import Path
from typing import Any

from photoz.errors import PhotozError
from photoz.formats.memory import MemorySource
from photoz.formats.options import ReadOptions
from photoz.formats.source import Source, readable


def open_table(source: Any, options: ReadOptions | None = None) -> Source:
    if not isinstance(source, str | Path):
        return MemorySource(source)
    path = Path(source)
    if not path.exists():
        raise PhotozError(f"{path} does not exist.")
    with readable(path.name):
        if path.suffix in (".parquet", ".pq"):
            import pyarrow.parquet as pq

            return MemorySource(pq.read_table(path), path.name)
        if ".fits" in path.suffixes:
            from astropy.table import Table

            table = Table.read(path)
            flat = {}
            for label, column in table.columns.items():
                flat |= {label: column} if column.ndim == 1 else {f"{label}.{i}": c for i, c in enumerate(column.T)}
            return MemorySource(flat, path.name)
        import pyarrow.csv

        return MemorySource(pyarrow.csv.read_csv(path), path.name)
