from pathlib import Path
from typing import Any

from photoz.cli.results import board_text
from photoz.workflows.share import share


def main(config: dict[str, Any]) -> None:
    url, link = share(
        Path(config["run"]).expanduser(), config["entity"], config["project"], config["public"], board_text
    )
    print(f"W&B Report: {url}")
    if link:
        print(f"Public link: {link}")
