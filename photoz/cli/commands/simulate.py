"""`photoz simulate`; conf/simulate.yaml lists its keys."""

from pathlib import Path
from typing import Any

from photoz.workflows.simulate import write_simulation


def main(config: dict[str, Any]) -> None:
    output = Path(str(config["output"])).expanduser()
    write_simulation(output, config["rows"], config["seed"], config["overwrite"])
    print(f"Wrote {config['rows']:,} simulated galaxies to {output}")
