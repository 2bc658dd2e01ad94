from pathlib import Path
from typing import Any

from photoz.workflows.predict import predict


def main(config: dict[str, Any]) -> None:
    run, output = Path(config["run"]).expanduser(), Path(config["output"]).expanduser()
    changes = config["catalog"] | {"path": config["input"]}
    counts = predict(run, changes, output, config["overwrite"], config["trusted"])
    print(f"Wrote {counts['rows']:,} rows to {output}")
