"""Scores and leaderboards as plain text."""

from pathlib import Path
from typing import Any

from photoz.runs import Run, find_runs
from photoz.runs.leaderboard import COMPARED, Entry, Leaderboard, comparable

POINT = {"rmse": "RMSE", "nmad": "NMAD", "bias": "bias", "outliers_015": "outliers (> 0.15)"}
DENSITY = {"cde_loss": "CDE loss", "crps": "CRPS", "coverage_68": "68% coverage", "coverage_95": "95% coverage"}
SHARES = ("outliers_015", "coverage_68", "coverage_95")


def print_run(run: Run) -> None:
    print_boards([Leaderboard.of([run])])
    print(f"Run: {shown(run.folder)}")


def print_sweep(folder: Path) -> None:
    print_boards([Leaderboard.of(group) for group in comparable(find_runs(folder))])
    print(f"Sweep: {shown(folder)}")


def print_boards(boards: list[Leaderboard]) -> None:
    for board in boards:
        title = f"{board.catalog}{' (simulated)' * board.simulated}, {board.rows:,} test rows"
        if len(board.entries) == 1:
            print(f"\n{board.entries[0].name}: {title}, with 95% intervals\n{_scores(board.entries[0])}")
        else:
            print(f"\nLeaderboard: {title}. Ranked by validation RMSE.\n{_table(board)}")
        if part := board.on_baseline_rows:
            print(f"\nOn the {part.rows:,} test rows that have a baseline redshift:\n{_table(part)}")
        if len(board.entries) > 1 or part:
            print("Differences are from the first row, with paired 95% intervals; * marks those that exclude zero.")
    if len(boards) > 1:
        print(f"\nRefusing to compare across these {len(boards)} tables: their runs have different test rows.")


def shown(path: Path) -> Path:
    """A path as the user would type it from here."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _number(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return format(value, ".2%" if name in SHARES else ".2f" if name == "cde_loss" else ".4f")


def _scores(entry: Entry) -> str:
    rows = []
    for name, label in (POINT | DENSITY).items():
        interval = ", ".join(_number(name, end) for end in entry.intervals.get(name, ()))
        rows.append([f"  {label}", _number(name, entry.scores[name]), f"[{interval}]" if interval else ""])
    return _align(rows)


def _table(board: Leaderboard) -> str:
    columns = {"rmse": "RMSE", "nmad": "NMAD", "outliers_015": "outliers", "cde_loss": "CDE loss"}
    rows = [["run", "val. RMSE", *columns.values(), *(f"{columns[name]} difference" for name in COMPARED)]]
    for entry in board.entries:
        scores = [_number(name, entry.scores.get(name)) for name in columns]
        differences = [_difference(entry.versus.get(name)) for name in COMPARED]
        rows.append([entry.name, _number("rmse", entry.validation_rmse), *scores, *differences])
    return _align(rows)


def _difference(paired: Any) -> str:
    if paired is None:
        return ""
    value, low, high = paired
    return f"{value:+.4f} [{low:+.4f}, {high:+.4f}]{'*' if low > 0 or high < 0 else ' '}"


def _align(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows)
    return "\n".join(lines)
