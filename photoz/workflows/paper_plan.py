"""Which runs make up the paper, and with which settings."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from photoz.errors import PhotozError

log = logging.getLogger(__name__)

# Where a run goes and what is shown of it change nothing that it learns.
INCIDENTAL = ("run_dir", "overwrite", "report", "wandb")


@dataclass(frozen=True)
class PlannedRun:
    """`overrides` are those of `photoz train`; of two with one key, the later holds."""

    model: str
    data: str
    overrides: list[str]

    @property
    def name(self) -> str:
        return f"{self.model}_{self.data}"


def plan_runs(experiment: dict[str, Any], only: Mapping[str, Sequence[str]], has_filters: bool) -> list[PlannedRun]:
    """The runs of conf/experiment/paper.yaml. `only` may name the `model` and `data` options to keep."""
    economies = experiment["economies"] if experiment["economize"] else {}
    runs = []
    for part in experiment["parts"].values():
        for model in part["models"]:
            own = [*experiment["readings"].get(model, []), *economies.get("all", []), *economies.get(model, [])]
            for data in part["data"]:
                overrides = [f"model={model}", f"data={data}", "report=false", *part["overrides"], *own]
                runs.append(PlannedRun(model, data, overrides))
    for group, names in only.items():
        known = dict.fromkeys(getattr(run, group) for run in runs)
        if unknown := [name for name in names if name not in known]:
            raise PhotozError(
                f"The experiment has no such run with {group}={unknown[0]}. Choose from: {', '.join(known)}."
            )
        runs = [run for run in runs if getattr(run, group) in names]
    if not has_filters and len(runs) > 1 and any(run.model == "template" for run in runs):
        log.info("Skipping template fitting: the catalogue names no filter curves (catalog.filters).")
        runs = [run for run in runs if run.model != "template"]
    return runs


def changed_settings(old: Any, new: Any, prefix: str = "") -> list[str]:
    """The dotted keys in which two configs differ, leaving out the INCIDENTAL ones."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [prefix.removesuffix(".")]
    keys = [key for key in old | new if prefix + key not in INCIDENTAL]
    return [name for key in keys for name in changed_settings(old.get(key), new.get(key), f"{prefix}{key}.")]
