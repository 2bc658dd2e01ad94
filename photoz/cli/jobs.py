"""`photoz train`: Hydra composes and launches the jobs, and a sweep ends with its leaderboard."""

import logging
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from photoz.cli.console import describe, start_logging, tell_error
from photoz.cli.settings import plain, quote
from photoz.configs import CONF
from photoz.errors import PhotozError

log = logging.getLogger(__name__)

GROUPS = ("catalog", "data", "model")


class SweepWatcher(Callback):
    """Remembers what Hydra does not return: where the sweep went, and which errors its local jobs have told."""

    folder: Path | None = None
    told: list[str] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        SweepWatcher.folder = Path(config.hydra.sweep.dir).expanduser()


def launch(arguments: list[str]) -> None:
    sweeping = bool({"-m", "--multirun"} & set(arguments))
    SweepWatcher.folder, SweepWatcher.told = None, []
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise errors to us, instead of printing tracebacks
    sys.argv = [sys.argv[0], *(quote(argument, sweeping) for argument in arguments)]
    failure = None
    try:
        hydra.main(str(CONF), "train", version_base="1.3")(run_job)()
    except Exception as error:
        failure = error
    if SweepWatcher.folder and any(SweepWatcher.folder.rglob("run.json")):
        from photoz.cli.results import print_sweep

        print_sweep(SweepWatcher.folder)
        if SweepWatcher.told:
            raise PhotozError(f"{len(SweepWatcher.told)} of the sweep's jobs failed, for the reasons given above.")
    if SweepWatcher.told:
        sys.exit(1)
    if failure:
        raise failure


def run_job(config: DictConfig) -> None:
    """One job, in this process or on a cluster's node."""
    start_logging()
    hydra_config = HydraConfig.get()
    sweep = Path(hydra_config.sweep.dir).absolute() if hydra_config.mode == RunMode.MULTIRUN else None
    try:
        settings = plain("train", config)
        from photoz.cli.results import print_run
        from photoz.workflows.train import Job, train

        choices = {group: hydra_config.runtime.choices[group] for group in GROUPS}
        run = train(Job(settings, choices, Path(hydra_config.runtime.output_dir), sweep, _command(hydra_config)))
    except Exception as error:
        if sweep:
            _tell_once(error)
        raise
    if sweep:
        log.info("Saved %s", run.name)
    else:
        print_run(run)


def _tell_once(error: Exception) -> None:
    """Hydra goes on after a failed job and says nothing until the end. Bad input fails every job in the same words."""
    message = describe(error)
    if message is None:
        log.exception("The job failed.")
    elif message not in SweepWatcher.told:
        tell_error(message)
    SweepWatcher.told.append(message or repr(error))


def _command(hydra_config: Any) -> str:
    """The command that repeats this job alone, into a new folder."""
    folders = [source.path for source in hydra_config.runtime.config_sources if source.provider == "command-line"]
    overrides = [item for item in hydra_config.overrides.task if not item.startswith(("run_dir=", "overwrite="))]
    return shlex.join(["photoz", "train", *(f"--config-dir={folder}" for folder in folders), *overrides])
