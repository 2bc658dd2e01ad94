"""One W&B run for each job. Nothing that goes wrong here may cost the training run."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from photoz.errors import PhotozError
from photoz.runs import Run

log = logging.getLogger(__name__)

MODES = ("offline", "online", "disabled")


@dataclass(frozen=True)
class Tracking:
    """The `wandb.*` settings; conf/wandb/offline.yaml explains them."""

    mode: str = "offline"
    project: str = "photoz"
    entity: str | None = None

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise PhotozError(f"wandb.mode is {self.mode!r}. Choose from: {', '.join(MODES)}.")


class Tracker:
    """Passes figures to a W&B run; does nothing without one."""

    def __init__(self, wandb_run: Any = None) -> None:
        self._run = wandb_run

    def step(self, step: int, losses: dict[str, float]) -> None:
        if self._run and losses:
            with _harmless():
                self._run.log(losses, step=step)

    def summarize(self, run: Run) -> None:
        if self._run:
            with _harmless():
                for rows, key in (("test", "metrics"), ("validation", "validation")):
                    self._run.summary.update({f"{rows}/{name}": value for name, value in run.record[key].items()})


@contextmanager
def track(settings: Tracking, folder: Path, group: str | None, config: dict[str, Any]) -> Iterator[Tracker]:
    wandb_run = None
    if settings.mode != "disabled":
        with _harmless():
            wandb_run = _start(settings, folder, group, config)
    exit_code = 1
    try:
        yield Tracker(wandb_run)
        exit_code = 0
    finally:
        if wandb_run:
            with _harmless():
                wandb_run.finish(exit_code=exit_code)


def import_wandb() -> Any:
    """W&B reads this switch from the environment alone, and reports errors to its makers unless it is off."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    return wandb


def _start(settings: Tracking, folder: Path, group: str | None, config: dict[str, Any]) -> Any:
    wandb = import_wandb()
    offline = settings.mode == "offline"
    private = wandb.Settings(
        save_code=False,
        disable_code=True,
        disable_git=True,
        x_save_requirements=False,
        x_disable_stats=offline,
        x_disable_meta=offline,
        x_disable_machine_info=offline,
        console="off",
        silent=offline,
    )
    return wandb.init(
        mode=settings.mode,
        project=settings.project,
        entity=settings.entity,
        name=folder.resolve().name,
        group=group,
        dir=folder,
        config=config,
        settings=private,
        reinit="create_new",
    )


@contextmanager
def _harmless() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("W&B failed, and the run goes on without it: %s", error)
