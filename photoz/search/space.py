"""A model's search space, and candidates drawn from it."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from photoz.errors import PhotozError

MAX_VALUES = 1_000_000


def draw_candidates(space: Mapping[str, Any], seed: int) -> Iterator[dict[str, Any]]:
    """Every combination once, in random order. So a larger budget tries the same candidates first, then more."""
    values = {name: expand(name, space[name]) for name in sorted(space)}
    rng, size = random.Random(seed), math.prod(map(len, values.values()))
    seen: set[tuple[int, ...]] = set()
    while len(seen) < size:
        picks = tuple(rng.randrange(len(choices)) for choices in values.values())
        if picks not in seen:
            seen.add(picks)
            yield {name: values[name][pick] for name, pick in zip(values, picks, strict=True)}


def expand(name: str, entry: Any) -> list[Any]:
    """The values of one parameter: those of a list, or `{start, stop, step}` with `stop` included."""
    values = []
    if isinstance(entry, Mapping):
        numeric = all(type(value) in (int, float) and math.isfinite(value) for value in entry.values())
        if set(entry) == {"start", "stop", "step"} and numeric and entry["step"] > 0:
            values = _steps(name, **entry)
    elif isinstance(entry, Iterable) and not isinstance(entry, str):
        values = entry.tolist() if hasattr(entry, "tolist") else list(entry)
    if not values:
        raise PhotozError(
            f"model.space.{name} is {entry!r}. Give a list of values, or a rising range such as "
            "{start: 3, stop: 9, step: 1}."
        )
    return values


def _steps(name: str, start: float, stop: float, step: float) -> list[Any]:
    # In decimals, 0.1 + 2 * 0.1 is 0.3.
    first, last, stride = (Decimal(str(number)) for number in (start, stop, step))
    count = math.floor((last - first) / stride) + 1
    if count > MAX_VALUES:
        raise PhotozError(f"model.space.{name} has {count:,} values, over the limit of {MAX_VALUES:,}. Raise its step.")
    kind = type(start + step)
    return [kind(first + index * stride) for index in range(count)]
