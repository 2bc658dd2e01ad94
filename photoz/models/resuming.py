"""Where the networks of one fit keep their checkpoints. This half needs no torch, since every fit passes through it."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from photoz.progress import OnStep

FOLDER = "checkpoints"


class ResumableFit:
    """A fit trains its networks in a fixed order, so a second attempt finds each checkpoint by its number."""

    def __init__(self, folder: Path, inputs: object, on_step: OnStep | None) -> None:
        self.folder, self.inputs, self.on_step = folder, inputs, on_step
        self.curve: list[tuple[int, dict[str, float]]] = []
        self._numbers = itertools.count()

    @cached_property
    def key(self) -> str:
        import joblib

        return joblib.hash(self.inputs, "sha1")

    def next_path(self) -> Path:
        return self.folder / f"{next(self._numbers)}.safetensors"

    def hear(self, step: int, losses: dict[str, float]) -> None:
        """Checkpoints hold the losses so far and tell them again, and a model that counts anew is counted on."""
        step = max(step, self.curve[-1][0] + 1) if self.curve else step
        self.curve.append((step, losses))
        if self.on_step:
            self.on_step(step, losses)


CURRENT: ContextVar[ResumableFit | None] = ContextVar("resumable_fit", default=None)


@contextmanager
def resumable(scratch: Path | None, inputs: object, on_step: OnStep | None) -> Iterator[OnStep | None]:
    """Networks trained in the block resume from `scratch`, if it was written for the same `inputs`.

    `inputs` is all that the fit depends on: settings, seed and arrays. Yields the `on_step` to fit with.
    """
    fit = ResumableFit(scratch / FOLDER, inputs, on_step) if scratch else None
    token = CURRENT.set(fit)
    try:
        yield fit.hear if fit else on_step
    finally:
        CURRENT.reset(token)
