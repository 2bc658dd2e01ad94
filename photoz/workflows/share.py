"""Upload runs to W&B and compare them in a Report."""

import logging
from collections.abc import Callable
from pathlib import Path

from photoz.errors import PhotozError
from photoz.runs import find_runs
from photoz.runs.leaderboard import Leaderboard, comparable
from photoz.tracking.client import connect
from photoz.tracking.sharing import save_report, upload

log = logging.getLogger(__name__)


def share(
    folder: Path, entity: str | None, project: str | None, public: bool, as_text: Callable[[Leaderboard], str]
) -> tuple[str, str | None]:
    """Returns the Report's URL, and its public link if one was asked for."""
    runs = find_runs(folder)
    account = connect()
    entity = str(entity or runs[0].config["wandb"]["entity"] or account)
    project = str(project or runs[0].config["wandb"]["project"])
    if public:
        log.warning(
            "A public link lets anyone who has it read the whole project %s/%s, every run in it.", entity, project
        )
    name = folder.resolve().name
    ids = {run.folder: upload(run, name, entity, project) for run in runs}
    boards = [(Leaderboard.of(group), group) for group in comparable(runs)]
    sections = [(board.catalog + " (simulated)" * board.simulated, as_text(board), group) for board, group in boards]
    try:
        report = save_report(f"photoz {name}", sections, ids, entity, project)
        return report.url, report.enable_share_link() if public else None
    except Exception as error:
        raise PhotozError(
            f"The runs are uploaded, but W&B refused the Report: {error}. Run the command again."
        ) from error
