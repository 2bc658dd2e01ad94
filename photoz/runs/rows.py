"""Cleaned galaxies in Parquet, so that a run can be scored and explained after its catalogue has moved."""

import hashlib
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from photoz.formats import from_numpy, to_numpy
from photoz.galaxies import Galaxies


def write_galaxies(galaxies: Galaxies, path: Path) -> None:
    columns = {field.name: getattr(galaxies, field.name) for field in fields(galaxies)}
    columns = {name: values for name, values in columns.items() if values is not None}
    table = pa.table({name: values if name == "ids" else from_numpy(values) for name, values in columns.items()})
    pq.write_table(table, path, use_dictionary=False, write_statistics=False)


def as_galaxies(table: pa.Table) -> Galaxies:
    columns = {name: to_numpy(table[name]) for name in table.column_names if name != "ids"}
    return Galaxies(**columns, ids=table["ids"].combine_chunks() if "ids" in table.column_names else None)


def fingerprint(*arrays: np.ndarray) -> str:
    """A short digest of the arrays' values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
