"""Whether the PDFs mean what they say."""

import numpy as np

from photoz.formats import to_numpy
from photoz.pdf import RedshiftPDF
from photoz.plots.calibration import calibration
from photoz.report import scores
from photoz.report.parts import Block, Plate, Section, folded_if_long
from photoz.report.tables import Cell, Table
from photoz.runs.leaderboard import Leaderboard

SHOWN = ("cde_loss", "crps", "pit_ks", "coverage_68", "coverage_95")
MOST_ROWS = 50_000


def section(board: Leaderboard) -> Section:
    run = board.runs[0]
    table, sampled = run.predictions, ""
    if len(table) > MOST_ROWS:
        table = table.take(np.sort(np.random.default_rng(0).choice(len(table), MOST_ROWS, replace=False)))
        sampled = f" The first two panels use a random {MOST_ROWS:,} of the test galaxies."
    pdf, z_spec = RedshiftPDF(to_numpy(table["z_quantiles"])), to_numpy(table["z_spec"])
    figure = calibration(pdf, z_spec, run.record["reference_band"], run.record["by_magnitude"])
    caption = (
        f"{scores.whose(board)}Calibrated PDFs have a flat PIT, and each interval holds its stated share of the true "
        "redshifts; gray marks where 95% of such results would fall. The example PDFs are those at the 10th, 50th and "
        f"90th percentiles of photo-z, not chosen for how well they do.{sampled}"
    )
    blocks: list[Block] = [Plate("calibration", caption, figure, separable=True)]
    if len(board.runs) > 1:
        rows: list[list[Cell]] = [
            [entry.name, *scores.numbers(entry.scores, SHOWN)] for entry in board.entries if entry.run
        ]
        caption = "Every run's PDFs on the test rows. Lower is better for the first three."
        every = Table("pdf_scores", caption, ["run", *scores.labels(SHOWN)], rows)
        blocks.append(folded_if_long("Every run's PDF scores", every))
    return Section("Calibration", blocks)
