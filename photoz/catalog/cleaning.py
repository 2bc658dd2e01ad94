"""A table's rows as `Galaxies`, with a count of every cell that was changed."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from photoz.catalog.photometry import NEGATIVE_MARKS, NINETY_NINE, Band, equals_any, extremes
from photoz.formats import numbers
from photoz.galaxies import Galaxies
from photoz.schema import Schema


@dataclass(frozen=True)
class Rows:
    """Part of a source, and where it came from, for messages."""

    table: pa.Table
    source: str
    first_row: int = 0

    def numbers(self, column: str) -> np.ndarray:
        """(n,) floats, with NaN for nulls; possibly read-only."""
        return numbers(self.table, column, self.source, self.first_row)

    def copy(self, column: str, out: np.ndarray) -> None:
        """`numbers` into `out`, without first joining the column's pieces."""
        values = self.table[column]
        if not pa.types.is_floating(values.type):
            out[:] = self.numbers(column)
        elif len(values):
            np.concatenate([piece.to_numpy(zero_copy_only=False) for piece in values.chunks], out=out)


def clean_features(rows: Rows, schema: Schema, counts: Counter[str]) -> Galaxies:
    """The photometry and extra columns of every row. Adds to `counts` under KIND.BAND, such as `non_detection.u`."""
    # Column-major, so that each band is contiguous.
    shape = (rows.table.num_rows, len(schema.bands))
    mags, state = np.empty(shape, np.float32, order="F"), np.zeros(shape, np.int8, order="F")
    errors = np.empty(shape, np.float32, order="F") if schema.errors else None
    with np.errstate(all="ignore"):  # logarithms of zero and overflows are expected, and classified
        ebv = _dust(rows, schema.ebv) if schema.ebv else None
        for at, column in enumerate(schema.photometry):
            band = Band(column, mags[:, at], state[:, at], schema.non_detection, schema.not_observed)
            raw_errors = schema.errors[at] if schema.errors else None
            fluxes = rows.numbers(column) if column in schema.fluxes else None
            if fluxes is None:
                rows.copy(column, band.mags)
                band.read_magnitudes()
            else:
                band.read_fluxes(fluxes, schema.zero_point, rows.numbers(raw_errors) if raw_errors else None)
            if ebv is not None:
                band.deredden(ebv * np.float32(schema.ebv_coefficients[at]))
            elif schema.extinction and (extinction := schema.extinction[at]):
                band.deredden(_dust(rows, extinction))
            if errors is not None:
                _clean_errors(rows, schema, at, band, fluxes, errors[:, at])
            counts.update({f"{kind}.{schema.bands[at]}": int(count) for kind, count in band.counts.items() if count})
        extra = _extra(rows, schema, counts) if schema.extra else None
    return Galaxies(mags, state, errors, extra)


def _clean_errors(rows: Rows, schema: Schema, at: int, band: Band, fluxes: np.ndarray | None, out: np.ndarray) -> None:
    column = schema.errors[at]
    if column is None:
        out[:] = np.nan
        return
    inverse_variance = schema.error_type[at % len(schema.error_type)] == "inverse_variance"
    if inverse_variance or fluxes is not None or schema.non_detection or schema.not_observed:
        out[:] = band.convert_errors(rows.numbers(column), inverse_variance, fluxes)
    else:
        rows.copy(column, out)
    band.read_errors(out)


def _dust(rows: Rows, column: str) -> np.ndarray:
    """Extinction or E(B-V), with NaN for marks. A dust map's noise can dip a little below zero."""
    values = rows.numbers(column).astype(np.float32, copy=False)
    low, high = extremes(values)
    if low > -0.5 and high < NINETY_NINE[0]:
        return values
    return np.where((values > -0.5) & (values < NINETY_NINE[0]), values, np.float32(np.nan))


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
