"""Positions, and the part of the sky that a survey keeps."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from photoz.errors import PhotozError
from photoz.formats import Source

log = logging.getLogger(__name__)

# Rotates an ICRS unit vector into Galactic coordinates (ESA 1997, The Hipparcos Catalogue, vol. 1, section 1.5.3).
_TO_GALACTIC = np.array(
    [
        [-0.0548755604, -0.8734370902, -0.4838350155],
        [+0.4941094279, -0.4448296300, +0.7469822445],
        [-0.8676661490, -0.1980763734, +0.4559837762],
    ]
)
_FRAMES = {"g": "galactic", "galactic": "galactic"} | dict.fromkeys(
    ("c", "q", "celestial", "equatorial", "icrs", "fk5"), "equatorial"
)
_ORDERINGS = {"ring": "ring", "nest": "nested", "nested": "nested"}


def stated_angle_unit(source: Source, column: str, declared: str | None) -> str | None:
    """deg or rad: what the user declares, else what the file states, else None."""
    text = source.units.get(source.find(column) or "", "").strip().lower()
    stated = text[:3] if text[:3] in ("deg", "rad") else None
    if text and not stated and not declared:
        raise PhotozError(f"Column {column!r} of {source.name} is in {text!r}. Positions must be degrees or radians.")
    if declared and stated and declared != stated:
        log.warning("%s says that %r is in %s; reading it as %s, as configured.", source.name, column, stated, declared)
    return declared or stated


def could_be_radians(ra: np.ndarray, dec: np.ndarray) -> bool:
    """Whether ten or more positions, marks aside, are spread out and all lie in the range of radians."""
    if (ra[::1000] > 6.2832).any() or (ra > 6.2832).any() or (dec > 1.5708).any():  # the first test spares the others
        return False
    real = (ra > -99) & (dec > -99)
    ra, dec = ra[real], dec[real]
    return bool(len(ra) >= 10 and -3.1416 < ra.min() < ra.max() and -1.5708 < dec.min() < dec.max())


def checked_degrees(
    ra: np.ndarray, dec: np.ndarray, unit: str | None, source: str, prefix: str
) -> tuple[np.ndarray, np.ndarray]:
    """`in_degrees` for a whole table, which shows whether the unit and the columns can be right.

    `prefix` starts the names of the settings, for messages.
    """
    if unit is None and could_be_radians(ra, dec):
        raise PhotozError(
            f"The positions in {source} could be degrees or radians: right ascension stays below 2 pi and "
            f"declination within pi / 2, and the file states no unit. Set {prefix}angle_unit to deg or rad."
        )
    degrees = in_degrees(ra, dec, unit)
    invalid = np.isnan(degrees[0])
    # Marks are a few values; a spread of impossible ones is a mistake that also misplaces the other rows.
    if np.count_nonzero(invalid) > len(ra) / 20 and min(len(np.unique(angles[invalid])) for angles in (ra, dec)) >= 10:
        raise PhotozError(
            f"{invalid.sum():,} of the {len(ra):,} positions in {source} are not on the sky, read as {unit or 'deg'}. "
            f"Check {prefix}angle_unit, and that {prefix}ra and {prefix}dec are not swapped."
        )
    return degrees


def in_degrees(ra: np.ndarray, dec: np.ndarray, unit: str | None) -> tuple[np.ndarray, np.ndarray]:
    """(n,) float64 degrees. A position that is not on the sky, such as a mark, is NaN in both."""
    ra, dec = ra.astype(np.float64, copy=False), dec.astype(np.float64, copy=False)
    if unit == "rad":
        ra, dec = np.degrees(ra), np.degrees(dec)
    if not len(ra) or (ra.min() >= 0 and ra.max() <= 360 and dec.min() >= -90 and dec.max() <= 90):
        return ra, dec
    slack = 1e-4  # a pole in single-precision radians lands just beyond 90 degrees
    valid = (ra >= -180 - slack) & (ra <= 360 + slack) & (np.abs(dec) <= 90 + slack)
    ra, dec = np.where(valid, ra, np.nan), np.where(valid, dec, np.nan)
    return np.where(ra < 0, ra + 360, ra), dec.clip(-90, 90)


def unit_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """(3, n) from degrees."""
    ra, dec = np.radians(ra), np.radians(dec)
    ring = np.cos(dec)
    return np.stack([ring * np.cos(ra), ring * np.sin(ra), np.sin(dec)])


def galactic(ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Galactic longitude and latitude from ICRS, all in degrees."""
    x, y, z = _TO_GALACTIC @ unit_vectors(ra, dec)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arcsin(z.clip(-1, 1)))


@dataclass(frozen=True, eq=False)
class Footprint:
    """A HEALPix mask, a Galactic-latitude cut, or both.

    pixels  (12 nside^2,) bool in RING order, True where galaxies are kept; `frame` is galactic or equatorial
    """

    pixels: np.ndarray | None = None
    frame: str = "galactic"
    min_abs_latitude_deg: float | None = None

    def contains(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """(n,) bool from ICRS degrees; False where the position is NaN."""
        return np.logical_and.reduce(list(self.tests(ra, dec).values()))

    def tests(self, ra: np.ndarray, dec: np.ndarray) -> dict[str, np.ndarray]:
        """For each reason to drop a row, which rows escape it."""
        known = np.isfinite(ra) & np.isfinite(dec)
        equatorial = unit_vectors(np.where(known, ra, 0), np.where(known, dec, 0))
        rotated = _TO_GALACTIC @ equatorial
        passed = {"no_position": known}
        if self.pixels is not None:
            import healpy

            vectors = rotated if self.frame == "galactic" else equatorial
            passed["under_mask"] = self.pixels[healpy.vec2pix(healpy.npix2nside(len(self.pixels)), *vectors)]
        if self.min_abs_latitude_deg is not None:
            passed["low_latitude"] = np.abs(rotated[2]) > np.sin(np.radians(self.min_abs_latitude_deg))
        return passed

    def export(self) -> dict[str, np.ndarray]:
        """Plain arrays, which `restore` reads."""
        arrays = {"galactic": np.array([self.frame == "galactic"], np.uint8)}
        if self.pixels is not None:
            arrays["pixels"] = np.packbits(self.pixels)
        if self.min_abs_latitude_deg is not None:
            arrays["min_abs_latitude_deg"] = np.array([self.min_abs_latitude_deg], np.float64)
        return arrays

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        pixels = None
        if "pixels" in arrays:
            bits = np.unpackbits(arrays["pixels"]).view(bool)
            pixels = bits[: len(bits) // 12 * 12]
        latitude = float(arrays["min_abs_latitude_deg"][0]) if "min_abs_latitude_deg" in arrays else None
        return cls(pixels, "galactic" if arrays["galactic"][0] else "equatorial", latitude)


def read_mask(path: str | Path, frame: str | None = None, ordering: str | None = None) -> tuple[np.ndarray, str]:
    """A HEALPix FITS map as `Footprint`'s pixels and frame. Pixels above zero are kept."""
    import healpy

    path = Path(path).expanduser()
    if not path.is_file():
        raise PhotozError(f"The mask {path} does not exist. Set catalog.mask to a HEALPix FITS file.")
    try:
        values, cards = healpy.read_map(path, nest=None, h=True)
    except (OSError, EOFError, ValueError, TypeError, IndexError, KeyError, AttributeError) as error:
        raise PhotozError(f"{path.name} is not a readable HEALPix map ({error}). Check catalog.mask.") from error
    header = dict(cards)
    frame = _setting(path, "frame", frame, header.get("COORDSYS"), _FRAMES)
    ordering = _setting(path, "ordering", ordering, header.get("ORDERING"), _ORDERINGS)
    pixels = np.asarray(values > 0)
    return healpy.reorder(pixels, n2r=True) if ordering == "nested" else pixels, frame


def _setting(path: Path, what: str, declared: str | None, stated: str | None, known: Mapping[str, str]) -> str:
    """A wrong guess would mask the wrong galaxies unnoticed, so one of file and config must say, and both agree."""
    choices = " or ".join(sorted(set(known.values())))
    in_file, in_config = (known.get(str(text).strip().lower()) for text in (stated, declared))
    if declared is not None and in_config is None:
        raise PhotozError(f"catalog.mask_{what} is {declared!r}. Set it to {choices}.")
    if in_config and (in_file or str(stated).strip().lower() in ("e", "ecliptic")) and in_file != in_config:
        raise PhotozError(
            f"{path.name} says that its {what} is {in_file or 'ecliptic'}, but catalog.mask_{what} is {declared}. "
            "Correct the one that is wrong."
        )
    if answer := in_config or in_file:
        return answer
    found = f"gives its {what} as {stated!r}" if stated else f"does not state its {what}"
    raise PhotozError(f"The mask {path.name} {found}. Set catalog.mask_{what} to {choices}.")
