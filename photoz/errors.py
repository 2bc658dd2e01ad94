"""The one exception that users see as a message instead of a traceback."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PhotozError(Exception):
    """Bad input or state. The message says what is wrong, what was found and what to do."""


def closest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a mistyped one."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.5)
    if near:
        return f"Closest: {', '.join(repr(by_folded[key]) for key in near)}."
    names = [repr(candidate) for candidate in by_folded.values()]
    return f"Found: {', '.join(names[:12]) or 'none'}{', ...' if len(names) > 12 else ''}."


def raise_if_interrupted(error: BaseException) -> None:
    """Ctrl-C during the import of a compiled module comes out as an ImportError or a RuntimeError. Turn it back."""
    while error.__context__ is not None:
        error = error.__context__
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt from None


@contextmanager
def survivable(step: str) -> Iterator[None]:
    """For a step whose failure must not cost a trained model: warn, and go on."""
    try:
        yield
    except Exception as error:
        raise_if_interrupted(error)
        logging.getLogger(__name__).warning("%s failed, and the run goes on without it: %s", step, error or repr(error))
