"""Columns between NumPy and Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photoz.errors import PhotozError


def from_numpy(values: np.ndarray, mask: np.ndarray | None = None) -> pa.Array:
    """(n,) or (n, ...) values of any byte order as an Arrow column; cells under `mask` and blank text are nulls."""
    if values.ndim > 1:
        width = int(np.prod(values.shape[1:]))
        flat = from_numpy(values.reshape(-1), None if mask is None else mask.reshape(-1))
        return pa.FixedSizeListArray.from_arrays(flat, width)
    if values.dtype.kind in "SU":
        return pa.array(np.strings.strip(values), mask=mask).cast(pa.string())
    return pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")), mask=mask)


def element(vectors: pa.ChunkedArray, index: int) -> pa.ChunkedArray:
    return pc.list_element(vectors, index)


def numbers(table: pa.Table, column: str, source: str, first_row: int = 0) -> np.ndarray:
    values = table[column]
    try:
        return (values if values.type == pa.float32() else values.cast(pa.float64(), safe=False)).to_numpy()
    except pa.ArrowException as error:
        raise PhotozError(f"Column {column!r} of {source} must hold numbers: {error}") from error
