"""The one exception that users see as a message instead of a traceback."""

import difflib
from collections.abc import Iterable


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
