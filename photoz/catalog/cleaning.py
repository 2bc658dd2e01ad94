"""A table's rows as `Galaxies`, with a count of every cell that was changed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from photoz.catalog.photometry import NEGATIVE_MARKS, NINETY_NINE, Band, equals_any, extremes
from photoz.errors import PhotozError
from photoz.formats import numbers, to_numpy
from photoz.formats.arrays import allocate
from photoz.galaxies import Galaxies
from photoz.schema import Schema

THREADED_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    """Part of a source, and where it came from, for messages."""

    table: pa.Table
    source: str
    first_row: int = 0
    unfiltered: pa.Table | None = None

    def numbers(self, column: str) -> np.ndarray:
        """(n,) floats, with NaN for nulls; possibly read-only."""
        try:
            return numbers(self.table, column, self.source, self.first_row)
        except PhotozError:
            if self.unfiltered is not None:  # fails alike, but with the row's number in the file
                numbers(self.unfiltered, column, self.source, self.first_row)
            raise

    def copy(self, column: str, out: np.ndarray) -> None:
        """`numbers` into `out`, without first joining the column's pieces."""
        values = self.table[column]
        if not pa.types.is_floating(values.type):
            out[:] = self.numbers(column)
        elif len(values):
            np.concatenate([to_numpy(piece, np.nan) for piece in values.chunks], out=out)


def clean_features(rows: Rows, schema: Schema, counts: Counter[str]) -> Galaxies:
    """The photometry and extra columns of every row. Adds to `counts` under KIND.BAND, such as `non_detection.u`."""
    # Column-major, so that each band is contiguous.
    shape = (rows.table.num_rows, len(schema.bands))
    galaxies = Galaxies(
        mags=allocate(shape[::-1], np.dtype(np.float32)).T,
        state=np.zeros(shape, np.int8, order="F"),
        errors=allocate(shape[::-1], np.dtype(np.float32)).T if schema.errors else None,
        extra=_extra(rows, schema, counts) if schema.extra else None,
    )
    clean = partial(_clean_band, rows, schema, galaxies, _dust(rows, schema.ebv) if schema.ebv else None)
    # Bands are independent and NumPy releases the GIL. Arrow's thread count follows OMP_NUM_THREADS.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if shape[0] >= THREADED_ROWS and pa.cpu_count() > 1 else map
        for name, changed in zip(schema.bands, each(clean, range(shape[1])), strict=True):
            counts.update({f"{kind}.{name}": count for kind, count in changed.items() if count})
    return galaxies


@np.errstate(all="ignore")  # logarithms of zero and overflows are expected, and classified
def _clean_band(rows: Rows, schema: Schema, out: Galaxies, ebv: np.ndarray | None, at: int) -> Counter[str]:
    column, error_column = schema.photometry[at], schema.errors[at] if schema.errors else None
    band = Band(column, out.mags[:, at], out.state[:, at], schema.non_detection, schema.not_observed)
    fluxes = rows.numbers(column) if column in schema.fluxes else None
    if fluxes is None:
        rows.copy(column, band.mags)
        band.read_magnitudes()
    else:
        band.read_fluxes(fluxes, schema.zero_point, rows.numbers(error_column) if error_column else None)
    if ebv is not None:
        band.deredden(ebv * np.float32(schema.ebv_coefficients[at]))
    elif schema.extinction and (extinction := schema.extinction[at]):
        band.deredden(_dust(rows, extinction))
    if out.errors is not None:
        errors = out.errors[:, at]
        inverse_variance = schema.error_type[at % len(schema.error_type)] == "inverse_variance"
        if error_column is None:
            errors[:] = np.nan
        elif inverse_variance or fluxes is not None:
            errors[:] = band.convert_errors(rows.numbers(error_column), inverse_variance, fluxes)
            band.read_errors(errors)
        else:
            rows.copy(error_column, errors)
            band.read_errors(errors, band.marks)
    return band.counts


@np.errstate(over="ignore")
def _dust(rows: Rows, column: str) -> np.ndarray:
    """Extinction or E(B-V), with NaN for marks. A dust map's noise can dip a little below zero."""
    values = rows.numbers(column).astype(np.float32, copy=False)
    low, high = extremes(values)
    if low > -0.5 and high < NINETY_NINE[0]:
        return values
    return np.where((values > -0.5) & (values < NINETY_NINE[0]), values, np.float32(np.nan))


@np.errstate(over="ignore")
def _extra(rows: Rows, schema: Schema, counts: Counter[str]) -> np.ndarray:
    # Zero is an ordinary size or shape, even in a catalogue where it marks a missing magnitude.
    marks = [mark for mark in (*schema.non_detection, *schema.not_observed) if mark != 0]
    extra = np.empty((rows.table.num_rows, len(schema.extra)), np.float32, order="F")
    for column, values in zip(schema.extra, extra.T, strict=True):
        rows.copy(column, values)
        missing = ~np.isfinite(values) | equals_any(values, [99, *NEGATIVE_MARKS, *marks])
        if count := np.count_nonzero(missing):
            values[missing] = np.nan
            counts[f"missing_extra.{column}"] += int(count)
    return extra
