"""Write a FITS binary table a chunk at a time.

The header must state the number of rows, the longest text and the integer that marks a null, which only the last chunk
settles. So the chunks wait in an Arrow file beside the output.
"""

import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.io import fits

from photoz.errors import PhotozError
from photoz.formats.arrays import flattened, to_numpy
from photoz.formats.streams import open_output

_CODES = {pa.bool_(): "L", pa.float32(): "E", pa.float64(): "D", pa.int16(): "I", pa.int32(): "J", pa.int64(): "K"}
# FITS integers are signed: the narrow unsigned ones widen, and uint64 is stored with an offset.
_WIDER = {pa.int8(): pa.int16(), pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64()}
_WIDER |= {pa.float16(): pa.float32(), pa.null(): pa.float32()}
_BLOCK = 2880


class _Field:
    """One column's form in the file, learned from all its chunks."""

    def __init__(self, field: pa.Field) -> None:
        self.name = field.name
        self.width = field.type.list_size if pa.types.is_fixed_size_list(field.type) else None
        kind = field.type.value_type if self.width else field.type
        self.kind = _WIDER.get(kind, kind if kind in _CODES or kind == pa.uint64() else pa.string())
        if not (self.name.isascii() and self.name.isprintable() and 0 < len(self.name) <= 68):
            raise PhotozError(
                f"FITS cannot name a column {self.name!r}: it allows 68 ASCII characters. Write .parquet."
            )
        if pa.types.is_nested(kind) or (self.width and self.kind == pa.string()):
            raise PhotozError(f"FITS cannot hold column {self.name!r}, of type {field.type}. Write .parquet.")
        self.longest, self.has_nulls = 1, False
        self.free_marks: list[int] = []
        if pa.types.is_integer(self.kind):
            limits = np.iinfo(f"i{self.kind.byte_width}")
            self.free_marks = [limits.min, limits.min + 1, limits.max, limits.max - 1]
            if self.kind == pa.uint64():
                del self.free_marks[:2]  # astropy cannot open an unsigned column with a negative mark

    def learn(self, column: pa.Array) -> None:
        cells = self._cells(column)
        self.has_nulls |= cells.null_count > 0
        if self.kind == pa.string():
            self.longest = max(self.longest, pc.max(pc.binary_length(cells)).as_py() or 0)
        elif self.free_marks:
            used = self._integers(cells.drop_null())
            self.free_marks = [mark for mark in self.free_marks if not (used == mark).any()]

    def column(self) -> fits.Column:
        if self.kind == pa.string():
            return fits.Column(self.name, f"{self.longest}A")
        marked = self.has_nulls and pa.types.is_integer(self.kind)
        if marked and not self.free_marks:
            raise PhotozError(f"Column {self.name!r} leaves FITS no integer to mark its blanks with. Write .parquet.")
        return fits.Column(
            self.name,
            f"{self.width or ''}{_CODES.get(self.kind, 'K')}",
            null=self.free_marks[0] if marked else None,
            bzero=2**63 if self.kind == pa.uint64() else None,
        )

    def stored(self, column: pa.Array) -> np.ndarray:
        cells = self._cells(column)
        if self.kind == pa.string():
            return cells.fill_null("").cast(pa.binary()).to_numpy(zero_copy_only=False)
        if pa.types.is_floating(self.kind):
            return to_numpy(cells, np.nan)
        logical = self.kind == pa.bool_()
        values = np.where(to_numpy(cells), ord("T"), ord("F")) if logical else self._integers(cells)
        if cells.null_count:
            values = np.where(to_numpy(cells.is_null()), 0 if logical else self.free_marks[0], values)
        return values

    def _cells(self, column: pa.Array) -> pa.Array:
        return (flattened(column, self.width) if self.width else column).cast(self.kind)

    def _integers(self, cells: pa.Array) -> np.ndarray:
        values = to_numpy(cells)
        return (values ^ np.uint64(2**63)).view(np.int64) if self.kind == pa.uint64() else values


@contextmanager
def fits_writer(path: Path, schema: pa.Schema, metadata: Mapping[str, str]) -> Iterator[Callable[[pa.Table], None]]:
    fields = [_Field(field) for field in schema]
    rows = 0

    def write(table: pa.Table) -> None:
        nonlocal rows
        rows += table.num_rows
        for batch in table.to_batches(1 << 14):
            for field, column in zip(fields, batch.columns, strict=True):
                field.learn(column)
            waiting.write(batch)

    with tempfile.TemporaryFile(dir=path.parent) as spool:
        with pa.ipc.new_stream(spool, schema) as waiting:
            yield write
        spool.seek(0)
        with warnings.catch_warnings(action="ignore"):  # astropy advises against names that FITS allows
            columns = [field.column() for field in fields]
            headers = fits.PrimaryHDU().header.tostring() + _header(columns, rows, metadata).tostring()
        record = np.dtype([(str(at), column.dtype) for at, column in enumerate(columns)]).newbyteorder(">")
        with open_output(path) as file:
            file.write(headers.encode("ascii"))
            for batch in pa.ipc.open_stream(spool):
                records = np.empty(batch.num_rows, record)
                for at, (field, column) in enumerate(zip(fields, batch.columns, strict=True)):
                    records[str(at)] = field.stored(column).reshape(records[str(at)].shape)
                file.write(records.view(np.uint8).data)
            file.write(bytes(-rows * record.itemsize % _BLOCK))


def _header(columns: list[fits.Column], rows: int, metadata: Mapping[str, str]) -> fits.Header:
    header = fits.BinTableHDU.from_columns(columns).header.copy()
    header["NAXIS2"] = rows
    for key, value in metadata.items():
        # HIERARCH keeps a key's length and case. A header holds printable ASCII only, and loses final spaces.
        text = re.sub(r"[^ -~]|&(?=#|$)| $|'", lambda match: f"&#{ord(match[0])};", value)
        header.append(fits.Card(f"HIERARCH {key}", text))
    return header
