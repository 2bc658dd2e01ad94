"""`photoz explore`; conf/explore.yaml lists its keys."""

from pathlib import Path
from typing import Any

from photoz.workflows.explore import Sampling, explore


def main(config: dict[str, Any]) -> None:
    output = Path(str(config["output"])).expanduser()
    sampling = Sampling(config["sample_rows"], config["umap_rows"], config["seed"])
    names = explore(config["catalog"], output, sampling, config["overwrite"])
    print(f"Wrote {', '.join(names)} as PNG and PDF to {output}")
