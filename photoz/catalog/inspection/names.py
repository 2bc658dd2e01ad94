"""What a column's name says: `modelMagErr_u`, `w1sigmpro` and `J_MSIG_EXT` are each the error of a band."""

import re
from dataclasses import dataclass
from functools import cache

# Rough central wavelengths in nanometers, which serve only to order the bands.
_WAVELENGTHS = {
    **{"fuv": 153, "nuv": 227, "u": 355, "b": 440, "bj": 450, "g": 475, "v": 550, "r": 625, "vis": 715, "i": 770},
    **{"z": 900, "y": 1000, "j": 1240, "h": 1650, "ks": 2150, "k": 2160, "w1": 3370, "ch1": 3550, "ch2": 4490},
    **{"w2": 4620, "ch3": 5730, "ch4": 7870, "w3": 12080, "w4": 22190},
}
# Hubble and Webb number their infrared filters in tens of nanometers, and Hubble its others in nanometers.
_WEBB = {200, 210, 250, 277, 335, 356, 360, 410, 430, 444, 460, 480, 560, 770}
_ERROR = {"e", "err", "error", "sig", "sigma", "unc", "ivar"}
_FLUX = {"f", "flux"}
_MAGNITUDE = {"m", "mag", "magnitude"}
# Kinds of photometry, best for colours first.
_PREFERRED = ("dered", "corr", "gaap", "model", "cmodel", "auto", "pro", "ext", "petro", "kron", "aper", "psf")
_PARTS = sorted({*_WAVELENGTHS, *_ERROR, *_FLUX, *_MAGNITUDE, *_PREFERRED, "cal"}, key=len, reverse=True)


@dataclass(frozen=True)
class Name:
    """A name as lower-case words."""

    words: tuple[str, ...]

    @property
    def bands(self) -> list[str]:
        return [word for word in self.words if wavelength(word)]

    @property
    def band(self) -> str | None:
        """None also for a name with two bands, which is a colour."""
        return self.bands[0] if len(self.bands) == 1 else None

    @property
    def is_error(self) -> bool:
        return not _ERROR.isdisjoint(self.words)

    @property
    def is_flux(self) -> bool:
        return not _FLUX.isdisjoint(self.words)

    @property
    def is_magnitude(self) -> bool:
        return not _MAGNITUDE.isdisjoint(self.words)

    @property
    def subject(self) -> frozenset[str]:
        """The words that a measurement and its error share."""
        return frozenset(self.words) - _ERROR - _FLUX - _MAGNITUDE

    @property
    def pattern(self) -> tuple[str, ...]:
        """The words that one kind of photometry shares in all its bands."""
        return tuple("*" if wavelength(word) or word.isdigit() else word for word in self.words)

    @property
    def preference(self) -> int:
        """Lower is better."""
        return min((_PREFERRED.index(word) for word in self.words if word in _PREFERRED), default=4)


def wavelength(word: str) -> float | None:
    if space := re.fullmatch(r"f(\d{3,4})(w|m|lp)", word):
        number = int(space[1])
        return 10 * number if number < 200 or number in _WEBB or number >= 1000 else number
    return _WAVELENGTHS.get(word)


@cache
def parse(column: str) -> Name:
    pieces = re.split(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", column)
    words: list[str] = []
    for piece in filter(None, map(str.lower, pieces)):
        parts = _split(piece)
        # Many a word can be spelled with the letters of bands.
        words += parts if parts and len(Name(parts).bands) <= 2 else [piece]
    return Name(tuple(words))


@cache
def _split(text: str, first: bool = True) -> tuple[str, ...] | None:
    """Run-together words, such as `w1mcorr`, if every part is known. `e` and `f` count only at the start."""
    if not text:
        return ()
    if len(text) > 40:
        return None
    for part in _PARTS:
        allowed = text.startswith(part) and (first or part not in ("e", "f"))
        if allowed and (rest := _split(text[len(part) :], False)) is not None:
            return (part, *rest)
    return None
