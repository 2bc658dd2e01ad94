"""Parquet, read and written with pyarrow alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from photoz.formats.arrays import Column, is_vector, vector_width
from photoz.formats.options import ReadOptions
from photoz.formats.source import Source, Stored


class ParquetSource(Source):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path = path
        with pq.ParquetFile(path) as file:
            self._schema, self._rows = file.schema_arrow, file.metadata.num_rows
            # A list's length is not in the schema, so the first rows give it.
            lists = [field.name for field in self._schema if is_vector(field.type)]
            first = next(file.iter_batches(256, columns=lists), None) if lists else None
        metadata = {_text(key): _text(value) for key, value in (self._schema.metadata or {}).items()}
        units = {}
        if "table_meta_yaml" in metadata:
            from photoz.formats.astropy_header import declared_units

            units = declared_units(metadata["table_meta_yaml"])
        stored = [
            Stored(
                field.name,
                vector_width(first[field.name] if first and field.name in lists else pa.nulls(0, field.type)),
                _text((field.metadata or {}).get(b"unit", b"")) or units.get(field.name),
            )
            for field in self._schema
        ]
        super().__init__(name, stored, [path], metadata)

    def pieces(self, positions: list[int], rows: int | None) -> Iterator[Sequence[Column]]:
        names = [self.stored[at].name for at in positions]
        # Buffered reads keep memory flat even when the whole file is one row group. Mapping it saves a copy.
        access = {"buffer_size": 1 << 20} if rows else {"memory_map": True}
        with pq.ParquetFile(self._path, pre_buffer=False, **access) as file:
            parts = file.iter_batches(rows, columns=names) if rows and file.metadata.num_rows else [file.read(names)]
            for part in parts:
                yield [part[label] for label in names]


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema, metadata: Mapping[str, str]) -> Iterator[Any]:
    """Measured floats hardly compress, so only integers and text are."""
    text = [field.name for field in schema if pa.types.is_string(field.type)]
    packed = dict.fromkeys(text + [field.name for field in schema if pa.types.is_integer(field.type)], "snappy")
    with pq.ParquetWriter(
        path, schema.with_metadata(metadata), compression=packed or "none", use_dictionary=text, write_statistics=False
    ) as writer:
        yield writer.write_table


def _text(value: bytes) -> str:
    return value.decode(errors="replace")
