"""Run folders: writing them safely, reading them back and comparing them."""

from photoz.runs.run import Run, find_runs

__all__ = ["Run", "find_runs"]
