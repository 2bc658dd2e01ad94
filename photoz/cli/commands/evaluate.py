from pathlib import Path
from typing import Any

from photoz.cli.results import print_boards, print_report
from photoz.workflows.evaluate import evaluate, rebuild_reports


def main(config: dict[str, Any]) -> None:
    output = Path(config["output"]).expanduser() if config["output"] else None
    folder = Path(config["run"]).expanduser()
    boards = evaluate(folder, config["catalog"], config["trusted"], output)
    print_boards(boards)
    if config["report"] and not config["catalog"]:
        print_report(rebuild_reports(folder, boards, config["trusted"]))
