"""qp ensembles, the PDF files of RAIL, written and read in chunks with h5py alone.

PDFs are stored as `interp`, densities on a grid. qp's `quant` would be smaller, but qp draws quadratic splines through
the quantiles and shifts the densities between them, so it would hand RAIL a different PDF.
"""

import io
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from photoz.errors import PhotozError
from photoz.files import atomic
from photoz.limits import MAX_REDSHIFT
from photoz.pdf import LEVELS, RedshiftPDF

STEP = 0.002  # the grid moves no mass by more than 1.5 steps, so quantiles hold to 0.003
TILE = (128, 256)  # galaxies and grid points compressed together; tiles above a PDF's range are never stored

log = logging.getLogger(__name__)


class _Disk(io.FileIO):
    """Keeps a failed write from HDF5, which could not close the file after it, and would crash as Python exits."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)

    def check(self) -> None:
        if self.failure:
            raise self.failure


class QpWriter:
    """Appends galaxies to an open file. The grid grows to cover the highest redshift that any PDF reaches."""

    def __init__(self, file: Any, disk: _Disk, id_column: str | None) -> None:
        self._file, self._disk, self._id_column = file, disk, id_column
        self._densities = file.create_dataset(
            "data/yvals", (0, 2), "f4", maxshape=(None, None), chunks=TILE, compression="gzip", compression_opts=1
        )

    def write(self, pdf: RedshiftPDF, ancil: pa.Table | None = None) -> None:
        """Append n PDFs and their table's n rows. `zmode` and `id` are added unless the table has them."""
        first = len(self._densities)
        columns = {} if ancil is None else dict(zip(ancil.column_names, ancil.columns, strict=True))
        columns.setdefault("zmode", pa.chunked_array([pdf.mode()]))
        columns.setdefault("id", columns.get(self._id_column, pa.chunked_array([np.arange(first, first + len(pdf))])))
        if {len(column) for column in columns.values()} != {len(pdf)}:
            raise PhotozError(f"The table beside {len(pdf):,} PDFs has another number of rows. Give one for each PDF.")
        group = self._file.require_group("ancil")
        if len(group) and set(group) != set(columns):
            raise PhotozError(
                f"Every chunk of a qp file needs the same columns: {sorted(group)}, not {sorted(columns)}."
            )
        for name, column in columns.items():
            _append(group, name, column.combine_chunks())
        self._densities.resize(first + len(pdf), axis=0)
        for start in range(0, len(pdf), 8 * TILE[0]):
            block = _on_grid(pdf[start : start + 8 * TILE[0]])
            self._densities.resize(max(self._densities.shape[1], block.shape[1]), axis=1)
            self._densities[first + start : first + start + len(block), : block.shape[1]] = block
            self._disk.check()


@contextmanager
def open_qp_writer(
    path: str | Path, metadata: Mapping[str, str] | None = None, id_column: str | None = None
) -> Iterator[QpWriter]:
    """The file appears only if the block finishes. `id` copies `id_column`, or else counts rows from 0."""
    import h5py

    if Path(path).suffix != ".hdf5":
        raise PhotozError(f"qp opens only files that end in .hdf5, and {Path(path).name} does not. Rename it.")
    with atomic(Path(path)) as draft, _Disk(draft, "w+") as disk:
        try:
            with h5py.File(disk, "w", rdcc_nbytes=2**24) as file:
                yield QpWriter(file, disk, id_column)
                # Anything else in /meta would become an argument of qp's constructor.
                file["meta/pdf_name"] = np.array([b"interp"])
                file["meta/pdf_version"] = np.array([0])
                file["meta/xvals"] = STEP * np.arange(file["data/yvals"].shape[1])[None]
                file.attrs.update(metadata or {})
        finally:
            disk.check()


def read_qp(path: str | Path, rows: int = 10_000) -> Iterator[tuple[RedshiftPDF, pa.Table]]:
    """An `interp` ensemble, ours or RAIL's, as PDFs and their ancillary columns, `rows` galaxies at a time."""
    import h5py

    try:
        file = h5py.File(path)
    except OSError as error:
        raise PhotozError(f"Cannot open {path} as a qp file: {error}") from error
    with file:
        kind = file["meta/pdf_name"].asstr()[0] if "meta/pdf_name" in file else None
        if kind != "interp":
            found = f"holds '{kind}' PDFs. Convert it with qp" if kind else "has no /meta/pdf_name. Give a qp file"
            raise PhotozError(f"photoz reads qp ensembles of type 'interp', but {path} {found}.")
        grid, densities = file["meta/xvals"][:].ravel(), file["data/yvals"]
        for start in range(0, len(densities), rows):
            stop = min(start + rows, len(densities))
            tiles = (densities[at : min(at + TILE[0], stop)] for at in range(start, stop, TILE[0]))
            pdf = RedshiftPDF.from_quantiles(np.vstack([_quantiles(tile, grid, path) for tile in tiles]))
            yield pdf, pa.table({name: _column(data, start, stop) for name, data in file.get("ancil", {}).items()})


def _on_grid(pdf: RedshiftPDF) -> np.ndarray:
    """(n, points) mean density around each point. Both ends are zero: qp miscounts the mass at its first point."""
    top = min(float(pdf.quantiles[:, -1].max()), MAX_REDSHIFT)
    bins = STEP * (np.arange(max(int(top / STEP + 0.5), 1) + 1) + 0.5)
    bins[0] = -STEP / 2
    densities = np.zeros((len(pdf), len(bins) + 1), np.float32)
    densities[:, 1:-1] = pdf.histogram(bins)
    densities[:, 1] *= 2
    if top == MAX_REDSHIFT:  # mass beyond goes to the last point, so that one wild galaxy cannot inflate every row
        densities[:, -2] += (1 - pdf.cdf(bins[-1:])[:, 0]) / STEP
    return densities


def _quantiles(densities: np.ndarray, grid: np.ndarray, path: str | Path) -> np.ndarray:
    cdf = np.zeros(densities.shape)
    np.cumsum((densities[:, 1:] + densities[:, :-1]).clip(0) * np.diff(grid), axis=1, out=cdf[:, 1:])
    if not (np.isfinite(cdf[:, -1]) & (cdf[:, -1] > 0)).all():
        raise PhotozError(f"{path} has PDFs that are empty, NaN or infinite. Remove those galaxies with qp.")
    levels = LEVELS.clip(max=1 - 1e-12)  # where the CDF first reaches 1, not the end of the grid
    return np.array([np.interp(levels * row[-1], row, grid) for row in cdf])


def _append(group: Any, name: str, column: pa.Array) -> None:
    """HDF5 has no nulls: they become NaN, empty text, or the integer in the dataset's `null` attribute."""
    import h5py

    shape, attributes = [len(column)], {}
    if pa.types.is_fixed_size_list(column.type):
        size = column.type.list_size
        shape.append(size)
        column = column.values.slice(column.offset * size, len(column) * size)
    if "/" in name or pa.types.is_nested(column.type) or (pa.types.is_boolean(column.type) and column.null_count):
        raise PhotozError(f"A qp file cannot hold the column '{name}' ({column.type}). Leave it out, or write Parquet.")
    if pa.types.is_integer(column.type) and column.null_count:
        limits = np.iinfo(column.type.to_pandas_dtype())
        attributes["null"] = limits.dtype.type(limits.min or limits.max)
        log.warning("%d blank cells of '%s' are written as %d.", column.null_count, name, attributes["null"])
        column = column.fill_null(attributes["null"])
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or column.type == pa.bool_()
    values = (column if is_number else column.cast(pa.string()).fill_null("")).to_numpy(zero_copy_only=False)
    if name not in group:
        dtype = values.dtype if is_number else h5py.string_dtype()
        group.create_dataset(name, (0, *shape[1:]), dtype, maxshape=(None, *shape[1:]), chunks=(4096, *shape[1:]))
    data = group[name]
    data.attrs.update(attributes)
    data.resize(len(data) + shape[0], axis=0)
    data[len(data) - shape[0] :] = values.reshape(shape)


def _column(data: Any, start: int, stop: int) -> pa.Array:
    values = (data.asstr() if data.dtype.kind in "OS" else data)[start:stop]
    flat = values.ravel()
    column = pa.array(flat, mask=flat == data.attrs["null"] if "null" in data.attrs else None)
    width = int(np.prod(values.shape[1:]))
    return column if width == 1 else pa.FixedSizeListArray.from_arrays(column, width)
