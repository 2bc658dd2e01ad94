"""Tables that are already in memory: pyarrow, pandas, astropy, NumPy records, or a mapping of arrays."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from photoz.errors import PhotozError
from photoz.formats.arrays import from_numpy
from photoz.formats.source import Source, Stored


class MemorySource(Source):
    """Converts a column only when it is asked for, so an odd column that nobody needs does no harm."""

    def __init__(self, table: Any, name: str = "the table") -> None:
        self._values = _columns(table)
        super().__init__(name, [Stored(label, None, None) for label, _ in self._values])

    def pieces(self, positions: list[int], rows: int | None) -> Iterator[pa.Table]:
        yield pa.Table.from_arrays([_arrow(self._values[at][1]) for at in positions], names=list(map(str, positions)))


def _columns(table: Any) -> list[tuple[str, Any]]:
    if isinstance(table, pa.Table):
        return list(zip(table.column_names, table.columns, strict=True))
    if hasattr(table, "colnames"):
        return [(label, table[label]) for label in table.colnames]
    if isinstance(table, Mapping) or ("pandas" in sys.modules and hasattr(table, "iloc")):
        return [(str(label), values) for label, values in table.items()]
    raise PhotozError(f"Expected a path or a pandas, astropy or pyarrow table, but got {type(table).__name__}.")


def _arrow(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray):
        return from_numpy(np.asarray(values), np.ma.getmaskarray(values) if np.ma.is_masked(values) else None)
    return values if isinstance(values, pa.ChunkedArray | pa.Array) else pa.array(values)
