"""Write CSV or TSV a chunk at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from photoz.errors import PhotozError
from photoz.formats.arrays import Column, elements, flattened
from photoz.formats.cells import guarded
from photoz.formats.streams import open_output, table_suffix


@contextmanager
def csv_writer(path: Path, schema: pa.Schema, metadata: Mapping[str, str]) -> Iterator[Callable[[pa.Table], None]]:
    """A vector becomes NAME.0, NAME.1, ... CSV has no place for `metadata`: comment lines would trip other readers."""
    options = pyarrow.csv.WriteOptions(delimiter="\t" if table_suffix(path) == ".tsv" else ",")
    flat = _flat(schema.empty_table()).schema
    for field in flat:
        if pa.types.is_nested(field.type):
            raise PhotozError(f"CSV cannot hold column {field.name!r}, of type {field.type}. Write .parquet.")
    with open_output(path) as file, pyarrow.csv.CSVWriter(file, flat, write_options=options) as writer:
        yield lambda table: writer.write_table(_flat(table))


def _flat(table: pa.Table) -> pa.Table:
    columns: list[tuple[str, Column]] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            width = column.type.list_size
            cells = flattened(column, width)
            columns += [(f"{name}.{index}", elements(cells, width, index)) for index in range(width)]
        else:
            columns.append((name, column))
    return pa.Table.from_arrays(
        [guarded(column) if column.type == pa.string() else column for _, column in columns],
        names=guarded(pa.array([name for name, _ in columns], pa.string())).to_pylist(),
    )
