"""A training step's forward and backward pass: plain, or on a GPU as one CUDA graph.

Networks this small spend their time launching kernels, and a graph launches a whole pass at once. It is used only with
PHOTOZ_CUDA_GRAPHS=1, because a capture that fails can leave the process unable to use the GPU: no fallback is safe.
"""

import gc
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import nn

from photoz.errors import PhotozError

log = logging.getLogger(__name__)

SWITCH = "PHOTOZ_CUDA_GRAPHS"
WARMUP_PASSES = 3
TOLERANCE = 1e-3  # between a replay's gradient and a plain pass's, relative to its length


class Gradients:
    """Calling it with a batch sets the `grad` of the network's parameters, and returns the detached `loss(*batch)`.

    Batches must keep their shapes. `loss` must use only tensors on their device and constants, and never wait for them.
    """

    def __init__(self, network: nn.Module, loss: Callable[..., torch.Tensor]) -> None:
        self.network, self.loss = network, loss
        self.graph: torch.cuda.CUDAGraph | None = None
        self.calls = 0

    def __call__(self, *batch: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        if self.calls == 1 and wants_graph(batch[0].device):
            self._capture(batch)
        return self._replay(batch) if self.graph else self._plain(batch)

    def _plain(self, batch: Sequence[torch.Tensor]) -> torch.Tensor:
        self.network.zero_grad()
        loss = self.loss(*batch)
        loss.backward()
        return loss.detach()

    def _replay(self, batch: Sequence[torch.Tensor]) -> torch.Tensor:
        assert self.graph
        for slot, part in zip(self._slots, batch, strict=True):
            slot.copy_(part)
        self.graph.replay()
        for parameter, gradient in self._gradients:
            parameter.grad = gradient
        return self._loss.clone()

    def _capture(self, batch: Sequence[torch.Tensor]) -> None:
        gc.collect()  # an earlier training's graph must not be destroyed in the middle of this capture
        self._slots = [part.clone() for part in batch]
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with _tensor_float():
            with self._traceless():
                side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    for _ in range(WARMUP_PASSES):
                        self._plain(self._slots)
                torch.cuda.current_stream().wait_stream(side)
                self.network.zero_grad()
                try:
                    with torch.cuda.graph(graph):
                        self._loss = self._plain(self._slots)
                except RuntimeError as error:
                    raise PhotozError(f"Capturing a CUDA graph failed: {error}\nUnset {SWITCH}.") from error
            self.graph, self._gradients = (
                graph,
                [(parameter, parameter.grad) for parameter in self.network.parameters()],
            )
            # Other values than those captured, or a graph that ignores its inputs would pass.
            other = [part / 2 for part in batch]
            replayed, plain = (self._trial(method, other) for method in (self._replay, self._plain))
        if not (replayed - plain).norm() <= TOLERANCE * plain.norm():
            log.warning("The CUDA graph's gradients differ from plain ones, so training goes on without it.")
            self.graph = None

    def _trial(self, method: Callable[..., torch.Tensor], batch: Sequence[torch.Tensor]) -> torch.Tensor:
        with self._traceless():
            method(batch)
            return torch.cat([p.grad.flatten() for p in self.network.parameters() if p.grad is not None])

    @contextmanager
    def _traceless(self) -> Iterator[None]:
        """Put back the batch-norm statistics and the random state, so that a resumed run equals an unbroken one."""
        saved = [(buffer, buffer.clone()) for buffer in self.network.buffers()]
        device = self._slots[0].device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            yield
        for buffer, value in saved:
            buffer.copy_(value)


def wants_graph(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get(SWITCH) == "1"


@contextmanager
def _tensor_float() -> Iterator[None]:
    """TF32 products. A graph keeps the kernels it captured, while optimizers, validation and the rest stay float32."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before
