"""Suggested settings as a YAML file for the `catalog` config group."""

import math
import re
from collections.abc import Iterable
from typing import Any

import yaml

from photoz.catalog.inspection.roles import Setting

_HEADER = """\
# Drafted by `photoz inspect` from the names and values of the columns. Check each line.
defaults: [file, _self_]

"""


def to_yaml(settings: Iterable[Setting]) -> str:
    lines = [
        f"{'' if active else '# '}{key}: {_literal(value)}{'  # ' + note if note else ''}\n"
        for key, value, note, active in settings
    ]
    return _HEADER + "".join(lines)


def _literal(value: Any) -> str:
    """One line of YAML that Hydra reads back as `value`, whatever its text holds."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e9:
        value = int(value)
    style = None
    if isinstance(value, str):
        # Hydra would expand ${...}; a backslash stops that, once the backslashes before it are doubled.
        value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
        if not re.fullmatch(r"[A-Za-z_/][\w./]*", value, re.ASCII):
            style = "'" if value.isprintable() else '"'
    return yaml.safe_dump([value], default_style=style, allow_unicode=True, width=math.inf)[2:].rstrip("\n")
