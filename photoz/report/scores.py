"""A leaderboard's tables, the same on the terminal and on the page."""

from collections.abc import Sequence

from photoz.report.tables import Cell, Number, Table
from photoz.runs.leaderboard import COMPARED, Entry, Leaderboard

# name: (label, format, meaning), where e = Δz / (1 + spec-z)
METRICS = {
    "rmse": ("RMSE", ".4f", "root mean square of Δz"),
    "nmad": ("NMAD", ".4f", "1.4826 times the median of |e − median e|"),
    "bias": ("bias", ".4f", "median of e"),
    "outliers_015": ("outliers", ".2%", "share with |e| > 0.15"),
    "cde_loss": ("CDE loss", ".2f", "conditional density loss; lower is better"),
    "crps": ("CRPS", ".4f", "continuous ranked probability score; lower is better"),
    "coverage_68": ("68% coverage", ".2%", "share inside the central 68% interval"),
    "coverage_95": ("95% coverage", ".2%", "share inside the central 95% interval"),
    "pit_ks": ("PIT KS", ".3f", "Kolmogorov-Smirnov distance of the PIT from uniform"),
}
DIFFERENCES = "Differences are from the first row, with paired 95% intervals; * marks those that exclude zero."


def labels(names: Sequence[str]) -> list[str]:
    return [METRICS[name][0] for name in names]


def numbers(scores: dict[str, float], names: Sequence[str]) -> list[Number]:
    return [Number(scores.get(name), METRICS[name][1]) for name in names]


def title(board: Leaderboard) -> str:
    return f"{board.catalog}{' (simulated)' * board.simulated}, {board.rows:,} test rows"


def whose(board: Leaderboard) -> str:
    """The start of a caption about the first run alone, on a page that has several."""
    return f"{board.entries[0].name}. " if len(board.runs) > 1 else ""


def board_tables(board: Leaderboard, meanings: bool = True) -> list[Table]:
    """One run's scores or several runs' ranking, then any ranking on just the rows that have a baseline."""
    if len(board.entries) == 1:
        tables = [entry_table(board, meanings)]
    else:
        tables = [_ranking("leaderboard", f"Leaderboard: {title(board)}. Ranked by validation RMSE.", board)]
    if part := board.on_baseline_rows:
        caption = f"On the {part.rows:,} test rows that have a baseline redshift:"
        tables.append(_ranking("baseline_rows", caption, part))
    return tables


def entry_table(board: Leaderboard, meanings: bool = True) -> Table:
    """The first run's scores."""
    entry = board.entries[0]
    header = ["metric", "value", "95% low", "95% high", "with Δz = photo-z − spec-z, e = Δz / (1 + spec-z)"]
    rows: list[list[Cell]] = []
    for name, (label, spec, meaning) in METRICS.items():
        ends: Sequence[Cell] = [Number(end, spec) for end in entry.intervals.get(name, ())] or ["", ""]
        rows.append([label, Number(entry.scores[name], spec), *ends, meaning])
    width = len(header) if meanings else -1
    return Table("scores", f"{entry.name}: {title(board)}", header[:width], [row[:width] for row in rows])


def _ranking(name: str, caption: str, board: Leaderboard) -> Table:
    shown = ("rmse", "nmad", "outliers_015", "cde_loss")
    header = ["run", "val. RMSE", *labels(shown), *(f"{label} difference" for label in labels(COMPARED))]
    rows: list[list[Cell]] = []
    for entry in board.entries:
        paired: list[Cell] = [_difference(entry, metric) if entry.versus else "" for metric in COMPARED]
        rows.append([entry.name, Number(entry.validation_rmse), *numbers(entry.scores, shown), *paired])
    return Table(name, caption, header, rows)


def _difference(entry: Entry, metric: str) -> Number:
    """The entry's score minus that of its board's first."""
    value, *interval = entry.versus[metric]
    return Number(value, "+.4f", interval, difference=True)
