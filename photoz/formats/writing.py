"""Write a table in the format that its suffix names, whole or in chunks. A file appears only once it is complete."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from photoz.errors import PhotozError
from photoz.files import atomic
from photoz.formats.arrays import plain

Write = Callable[[pa.Table], None]

# Each is a context manager of (path, schema, metadata) that yields a Write.
_WRITERS = {
    (".parquet", ".pq"): "parquet:parquet_writer",
    (".fits", ".fit", ".fits.gz"): "fits_writer:fits_writer",
    (".csv", ".tsv", ".csv.gz", ".tsv.gz"): "csv_writer:csv_writer",
    (".arrow",): "arrow:arrow_writer",
}
TABLE_SUFFIXES = tuple(suffix for suffixes in _WRITERS for suffix in suffixes)


class Writer:
    """Takes chunks that have the columns of the first."""

    def __init__(self, name: str, start: Callable[[pa.Schema], Write]) -> None:
        self._name, self._start = name, start
        self.schema: pa.Schema | None = None

    def write(self, table: pa.Table) -> None:
        table = pa.Table.from_arrays([plain(column) for column in table.columns], names=table.column_names)
        if self.schema is None:
            self.schema, self._write = table.schema, self._start(table.schema)
        elif table.schema != self.schema:
            try:
                table = table.cast(self.schema)
            except (ValueError, pa.ArrowException) as error:
                raise PhotozError(f"Rows for {self._name} do not fit the columns of its first rows: {error}") from error
        self._write(table)


@contextmanager
def open_writer(path: str | Path, metadata: Mapping[str, str] | None = None) -> Iterator[Writer]:
    """A Writer for `path`. If the block fails, nothing is written and an older file stays as it was."""
    path = Path(path).expanduser()
    begin = _writer_for(path)
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(atomic(path))
            draft.touch()
        except OSError as error:
            raise PhotozError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
        writer = Writer(path.name, lambda schema: stack.enter_context(begin(draft, schema, metadata or {})))
        yield writer
        if writer.schema is None:
            raise PhotozError(f"There is nothing to write to {path}.")


def write_table(table: pa.Table, path: str | Path, metadata: Mapping[str, str] | None = None) -> None:
    with open_writer(path, metadata) as writer:
        writer.write(table)


def _writer_for(path: Path) -> Callable[[Path, pa.Schema, Mapping[str, str]], AbstractContextManager[Write]]:
    if path.is_dir():
        raise PhotozError(f"{path} is a folder. Name a file to write.")
    for suffixes, target in _WRITERS.items():
        if path.name.lower().endswith(suffixes):
            return resolve_name(f"photoz.formats.{target}")
    reason = "is kept for qp files of redshift PDFs" if path.suffix.lower() == ".hdf5" else "names no table format"
    raise PhotozError(f"The suffix of {path.name} {reason}. End the name in one of {', '.join(TABLE_SUFFIXES)}.")
