"""The `search.*` settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from photoz.configs import build, read_option
from photoz.errors import PhotozError

STRATEGIES = ("none", "halving", "random")


@dataclass(frozen=True)
class Search:
    """One option of the `search` config group; conf/search/none.yaml explains the fields."""

    strategy: str
    candidates: int | None
    minutes: float | None
    max_rows: int | None
    folds: int | None
    keep_defaults: bool

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise PhotozError(f"search.strategy is {self.strategy!r}. Choose from: {', '.join(STRATEGIES)}.")
        for name, least in {"candidates": 1, "max_rows": 50}.items():
            value = getattr(self, name)
            if value is not None and not (type(value) is int and value >= least):
                raise PhotozError(f"search.{name} is {value!r}. Give a whole number of at least {least}, or null.")
        if self.minutes is not None and not (type(self.minutes) in (int, float) and self.minutes > 0):
            raise PhotozError(f"search.minutes is {self.minutes!r}. Give a number above 0, or null.")
        if self.folds is not None and not (type(self.folds) is int and 1 <= self.folds <= 4):
            raise PhotozError(f"search.folds is {self.folds!r}. Give a whole number from 1 to 4, or null.")
        if not isinstance(self.keep_defaults, bool):
            raise PhotozError(f"search.keep_defaults is {self.keep_defaults!r}. Set it to true or false.")
        if self.candidates is None and self.minutes is None:
            raise PhotozError("The search has no budget. Set search.candidates or search.minutes.")

    @classmethod
    def of(cls, search: str | Mapping[str, Any] | None) -> Self:
        """From a strategy's name, or from settings that change those of their `strategy` (by default, halving)."""
        given = dict(search) if isinstance(search, Mapping) else {"strategy": search or "none"}
        return build(cls, read_option("search", given.get("strategy", "halving")) | given, "search.")
