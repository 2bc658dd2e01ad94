"""One training's state between two epochs, as a safetensors file. Lightning's own checkpoints are pickles."""

import json
import logging
import sys
import time
from collections.abc import Sequence
from typing import Any

import pytorch_lightning as pl
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from photoz.files import atomic
from photoz.models.resuming import ResumableFit

log = logging.getLogger(__name__)

# A checkpoint follows each tenth of the time trained so far, within these bounds.
PAUSE_SECONDS = (1.0, 60.0)


class Checkpoint(pl.Callback):
    """Holds the module's `state_dict`, its optimizers' tensors and numbers, and torch's random state."""

    def __init__(self, fit: ResumableFit, module: pl.LightningModule, device: torch.device, max_epochs: int) -> None:
        self.fit, self.module, self.device, self.path = fit, module, device, fit.next_path()
        shapes = [(name, tuple(tensor.shape)) for name, tensor in module.state_dict().items()]
        versions = sys.modules["photoz"].__version__, str(torch.__version__)  # photoz itself imports this layer
        self.key = repr((fit.key, versions, device.type, max_epochs, shapes))
        self.first_step = len(fit.curve)
        self.started = self.saved_at = time.monotonic()
        self.epoch, self.finished = 0, False
        self._optimizers: list[dict[str, Any]] = []

    def resume(self) -> None:
        """Put back the weights, the random state and the losses. The optimizers follow once Lightning has made them."""
        if not self.path.exists():
            return
        try:
            with safe_open(self.path, "pt") as file:
                record = json.loads(file.metadata()["record"])
                # Copies are aligned in memory like fresh tensors, and BLAS rounds by alignment.
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except SafetensorError:
            log.warning("Training afresh: the checkpoint %s is damaged.", self.path)
            return
        if record["key"] != self.key:
            log.info("Training afresh: the interrupted run had other settings, rows, versions or device")
            return
        self.epoch, self.finished = record["epoch"], record["finished"]
        log.info("Resuming from a checkpoint after epoch %d%s", self.epoch, ", the last" * self.finished)
        self.module.load_state_dict(_under("module", tensors))
        torch.set_rng_state(tensors["random/cpu"])
        if self.device.type == "cuda":
            torch.cuda.set_rng_state(tensors["random/cuda"])
        for number, groups in enumerate(record["groups"]):
            state: dict[int, dict[str, torch.Tensor]] = {}
            for name, tensor in _under(f"optimizer{number}", tensors).items():
                index, _, entry = name.partition("/")
                state.setdefault(int(index), {})[entry] = tensor
            self._optimizers.append({"state": state, "param_groups": groups})
        for step, losses in record["curve"]:
            self.fit.hear(step, losses)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        for optimizer, saved in zip(trainer.optimizers, self._optimizers, strict=False):
            pairs = zip(optimizer.state_dict()["param_groups"], saved["param_groups"], strict=True)
            optimizer.load_state_dict(saved | {"param_groups": [group | numbers for group, numbers in pairs]})

    def on_train_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        shortest, longest = PAUSE_SECONDS
        if time.monotonic() - self.saved_at >= min(max((self.saved_at - self.started) / 10, shortest), longest):
            self._write(trainer.current_epoch, trainer.optimizers, finished=False)

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._write(trainer.current_epoch, [], finished=True)

    def _write(self, epoch: int, optimizers: Sequence[torch.optim.Optimizer], finished: bool) -> None:
        tensors = {f"module/{name}": tensor for name, tensor in self.module.state_dict().items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if self.device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state()
        for number, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}/{index}/{name}": tensor for name, tensor in state.items()}
        groups = [[_numbers(group) for group in optimizer.param_groups] for optimizer in optimizers]
        record = {"key": self.key, "epoch": epoch, "finished": finished, "groups": groups}
        text = json.dumps(record | {"curve": self.fit.curve[self.first_step :]})
        copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
        with atomic(self.path) as draft:
            draft.write_bytes(save(copies, {"record": text}))
        self.saved_at = time.monotonic()


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.partition("/")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")}


def _numbers(group: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in group.items() if isinstance(value, int | float)}
