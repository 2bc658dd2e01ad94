"""The command that repeats the runs, and what it ran on."""

import math
import shlex
from collections.abc import Sequence

import yaml

from photoz.report import scores
from photoz.report.parts import Code, Details, Section
from photoz.runs.leaderboard import Leaderboard


def section(board: Leaderboard) -> Section:
    record = board.runs[0].record
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    prints = ", ".join(f"{name.replace('_', ' ')} {digest}" for name, digest in record["fingerprints"].items())
    settings = {key: value for key, value in record["config"].items() if key not in ("run_dir", "overwrite", "wandb")}
    listed = Code(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True))
    commands = [run.record["command"] for run in sorted(board.runs, key=lambda run: run.name)]
    blocks = [f"Versions: {versions}.", f"A repeat on the same rows has the same fingerprints: {prints}."]
    folded = Details(f"{scores.whose(board)}Every setting", [listed])
    return Section("Reproduce", [Code(joined(commands)), *blocks, folded])


def joined(commands: Sequence[str]) -> str:
    """One sweep if the runs' commands fill a grid, or else one line for each."""
    jobs = list(dict.fromkeys(tuple(shlex.split(command)[2:]) for command in commands))
    keys = {tuple(word if word.startswith("-") else word.partition("=")[0] for word in job) for job in jobs}
    if len(jobs) > 1 and len(keys) == 1:
        axes = [list(dict.fromkeys(words)) for words in zip(*jobs, strict=True)]
        if math.prod(map(len, axes)) == len(jobs):
            swept = [",".join([first, *(word.partition("=")[2] for word in rest)]) for first, *rest in axes]
            return shlex.join(["photoz", "train", "-m", *swept])
    return "\n".join(dict.fromkeys(commands))
