"""--help, made from the commands' YAML files."""

import re
from itertools import takewhile

from photoz.configs import CONF, options


def commands() -> list[str]:
    return sorted(options("."), key=lambda name: (name != "train", name))


def overview() -> str:
    lines = [f"  {name:10}{_parts(name)[0][0]}" for name in commands()]
    return "\n".join(["usage: photoz COMMAND [key=value ...]", "", *lines, "", "`photoz COMMAND --help` tells more."])


def of(name: str) -> str:
    intro, body = _parts(name)
    groups = re.findall(r"^  - (?:optional )?(\w+): (\w+)", body, re.MULTILINE)
    choices = []
    for group, default in groups:
        names = sorted(options(group), key=lambda option: option != default)
        choices.append(f"  {group + '=':12}{', '.join(['(none)'] * (default == 'null') + names)}")
    settings = re.sub(r"^(defaults|hydra):.*\n(?: .*\n)*", "", body, flags=re.MULTILINE).strip().splitlines()
    lines = [f"usage: photoz {name} [key=value ...]", "", *intro, ""]
    lines += ["Options (default first):", *choices, ""] if choices else []
    return "\n".join([*lines, "Settings (??? is required):", *(f"  {line}" for line in settings)])


def _parts(name: str) -> tuple[list[str], str]:
    """The opening comment's lines, and the rest of the file."""
    lines = (CONF / f"{name}.yaml").read_text(encoding="utf-8").splitlines(keepends=True)
    intro = [line[2:].rstrip() for line in takewhile(lambda line: line.startswith("#"), lines)]
    return intro, "".join(lines[len(intro) :])
