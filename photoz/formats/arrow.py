"""Arrow's own files, also called Feather. Nothing is encoded, so they are the cheapest to write and to read back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from photoz.formats.arrays import Column, vector_width
from photoz.formats.options import ReadOptions
from photoz.formats.source import Source, Stored


class ArrowSource(Source):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path = path
        first = next(self._batches())
        stored = [Stored(field.name, vector_width(column)) for field, column in zip(first.schema, first, strict=True)]
        metadata = {key.decode(): text.decode(errors="replace") for key, text in (first.schema.metadata or {}).items()}
        super().__init__(name, stored, [path], metadata)

    def pieces(self, positions: list[int], rows: int | None) -> Iterator[Sequence[Column]]:
        return ([batch.column(at) for at in positions] for batch in self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self._path)) as file, pa.ipc.open_file(file) as reader:
            yield from map(reader.get_batch, range(reader.num_record_batches))
            if not reader.num_record_batches:
                yield pa.record_batch([pa.nulls(0, field.type) for field in reader.schema], reader.schema)


def map_arrow(path: Path) -> pa.Table:
    """A whole file, without copying it."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


@contextmanager
def arrow_writer(path: Path, schema: pa.Schema, metadata: Mapping[str, str]) -> Iterator[Callable[[pa.Table], None]]:
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema.with_metadata(metadata)) as writer:
        yield writer.write_table
