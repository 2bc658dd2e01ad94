"""What every network shares: the device, batches cut from resident tensors, and a quiet Lightning trainer."""

import logging
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment

from photoz.errors import PhotozError
from photoz.models.checkpoint import Checkpoint
from photoz.models.resuming import CURRENT


def pick_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU when there is one, and else the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise PhotozError(f"model.device is {name!r}. Choose from: auto, cpu, cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise PhotozError("model.device is 'cuda', but torch finds no CUDA GPU here. Set model.device=auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def resident(array: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_available() else []):
        torch.manual_seed(seed)
        yield


class ResidentBatches:
    """An epoch of `steps` full batches, as slices of one shuffled gather. The shuffle depends on (seed, epoch) alone.

    Rows repeat within an epoch only if it is longer than the table.
    """

    def __init__(self, tensors: Sequence[torch.Tensor], batch_size: int, steps: int, seed: int) -> None:
        self.tensors, self.batch_size, self.steps, self.seed = tensors, batch_size, steps, seed
        self.epoch = 0

    @property
    def sampler(self) -> "ResidentBatches":
        """Lightning announces each epoch to `loader.sampler.set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[tuple[torch.Tensor, ...]]:
        total, count = len(self.tensors[0]), self.steps * self.batch_size
        order = np.random.default_rng([self.seed, self.epoch]).choice(total, min(count, total), replace=False)
        rows = torch.from_numpy(np.resize(order, count)).to(self.tensors[0].device)
        return zip(*(tensor[rows].split(self.batch_size) for tensor in self.tensors), strict=True)


def train(module: pl.LightningModule, batches: object, device: torch.device, max_epochs: int) -> None:
    """Run Lightning's loop with no logger, banner or cluster detection. The module ends on the CPU.

    Within `resuming.resumable` it resumes from its checkpoint. All that one epoch leaves for the next must therefore
    lie in the module's `state_dict`, or in an optimizer's `state` (tensors) or `param_groups` (numbers).
    """
    callbacks: list[pl.Callback] = [_KeepSigterm()]
    done = 0
    if fit := CURRENT.get():
        checkpoint = Checkpoint(fit, module, device, max_epochs)
        checkpoint.resume()
        if checkpoint.finished:
            module.cpu()
            return
        callbacks.append(checkpoint)
        done = checkpoint.epoch
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    on_interrupt = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer = pl.Trainer(
            accelerator=device.type,
            devices=1,
            max_epochs=max_epochs,
            barebones=True,
            callbacks=callbacks,
            # Without this, a SLURM job with several tasks is taken for distributed training.
            plugins=[LightningEnvironment()],
        )
        epochs: Any = trainer.fit_loop.epoch_progress.current
        epochs.processed = epochs.completed = done
        try:
            trainer.fit(module, batches)
        except SystemExit:
            # Lightning turns Ctrl-C and SIGTERM into an exit, the latter with code 0, which would pass for success.
            signal.signal(signal.SIGINT, on_interrupt)
            raise KeyboardInterrupt from None


class _KeepSigterm(pl.Callback):
    """Hands SIGTERM back to the program's own handler. A pre-empted SLURM job must outlive it to be requeued."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if callable(self.handler) and signal.getsignal(signal.SIGTERM) is not self.handler:
            signal.signal(signal.SIGTERM, self.handler)
