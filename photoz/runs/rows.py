"""Cleaned galaxies in Parquet, so that a run can be scored and explained after its catalogue has moved."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from photoz.galaxies import Galaxies


def as_column(values: Any) -> pa.Array:
    """An (n,) or (n, k) array as one column."""
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    return pa.array(values) if isinstance(values, np.ndarray) else values


def as_array(column: pa.ChunkedArray) -> np.ndarray:
    """The inverse of `as_column`."""
    if pa.types.is_fixed_size_list(column.type):
        return column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)
    return column.to_numpy()


def write_galaxies(galaxies: Galaxies, path: Path) -> None:
    columns = {field.name: getattr(galaxies, field.name) for field in fields(galaxies)}
    table = pa.table({name: as_column(values) for name, values in columns.items() if values is not None})
    pq.write_table(table, path, use_dictionary=False, write_statistics=False)


def read_galaxies(path: Path) -> Galaxies:
    table = pq.read_table(path)
    columns = {name: as_array(table[name]) for name in table.column_names if name != "ids"}
    return Galaxies(**columns, ids=table["ids"].combine_chunks() if "ids" in table.column_names else None)


def fingerprint(*arrays: np.ndarray) -> str:
    """A short digest of the arrays' values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
