"""report.html, with its figures and tables, from finished runs alone."""

from collections.abc import Sequence
from pathlib import Path

from photoz.runs import find_runs
from photoz.runs.leaderboard import Leaderboard, leaderboards

__all__ = ["write_report"]


def write_report(folder: Path, boards: Sequence[Leaderboard] | None = None) -> Path:
    """Write report.html, figures/ and tables/ in a run's or a sweep's folder, and return the page's path.

    `boards` are the folder's leaderboards, for a caller that has them already.
    """
    from photoz.report.page import write_page  # loads matplotlib, which the tables alone do not need

    return write_page(folder, boards or leaderboards(find_runs(folder)))
