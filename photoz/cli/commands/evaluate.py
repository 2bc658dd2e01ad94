from pathlib import Path
from typing import Any

from photoz.cli.results import print_boards
from photoz.workflows.evaluate import evaluate


def main(config: dict[str, Any]) -> None:
    output = Path(config["output"]).expanduser() if config["output"] else None
    print_boards(evaluate(Path(config["run"]).expanduser(), config["catalog"], config["trusted"], output))
