"""Choose the writer for a path."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from photoz.files import atomic


@contextmanager
def open_writer(path: str | Path, metadata: Mapping[str, str] | None = None) -> Iterator[Any]:
    import pyarrow.csv
    import pyarrow.parquet as pq

    tables: list[pa.Table] = []
    yield SimpleNamespace(write=tables.append)
    table = pa.concat_tables(tables).replace_schema_metadata(metadata)
    with atomic(Path(path)) as draft:
        if draft.suffix == ".fits":
            from astropy.table import Table

            Table.from_pandas(table.to_pandas()).write(draft)
        else:
            (pyarrow.csv.write_csv if draft.suffix == ".csv" else pq.write_table)(table, draft)


def write_table(table: pa.Table, path: str | Path, metadata: Mapping[str, str] | None = None) -> None:
    with open_writer(path, metadata) as writer:
        writer.write(table)
