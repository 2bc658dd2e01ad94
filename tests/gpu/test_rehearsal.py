"""What a CPU can check of the GPU path: waits for the host, a graph's capture and replay, and TF32's rounding."""

import contextlib
import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import photoz
from photoz.models import gradients
from photoz.models.mlp import MLP
from photoz.models.pdfnet import PDFNet

aten = torch.ops.aten
MODELS = {
    "mlp": lambda: MLP(hidden=[16, 8], dropout=0.1, max_epochs=2, device="cpu"),
    "pdfnet": lambda: PDFNet(members=5, hidden=[8], student_hidden=[8], effort=0.1, device="cpu"),
}


def rows(count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, 3)).astype(np.float32)
    return X, 1.5 + np.tanh(X[:, 0] - X[:, 1] / 2, dtype=float) + rng.normal(0, 0.03, count)


def weights(name):
    return {key: array.tobytes() for key, array in MODELS[name]().fit(*rows(200)).export().items()}


class Operations(TorchDispatchMode):
    """Notes each operation with the very tensors that it read and wrote."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.seen.append((operation, args, kwargs or {}, result))
        return result


class Graph(Operations):
    """Like a CUDA graph, it repeats the captured operations on the same memory and runs none of the caller's Python."""

    replays = 0

    def replay(self):
        Graph.replays += 1
        with torch.no_grad():
            for operation, args, kwargs, result in self.seen:
                for slot, value in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                    if slot is not None and slot.data_ptr() != value.data_ptr():
                        slot.copy_(value)


@pytest.fixture
def use_graphs(monkeypatch):
    def use(kind=Graph):
        stream = SimpleNamespace(wait_stream=lambda _: None)
        monkeypatch.setattr(Graph, "replays", 0)
        monkeypatch.setattr(gradients, "wants_graph", lambda _: True)
        monkeypatch.setattr(torch.cuda, "CUDAGraph", kind)
        monkeypatch.setattr(torch.cuda, "graph", lambda graph: graph)
        monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
        monkeypatch.setattr(torch.cuda, "Stream", lambda: stream)
        monkeypatch.setattr(torch.cuda, "current_stream", lambda: stream)

    return use


@pytest.mark.parametrize("name", MODELS)
def test_replaying_a_captured_step_gives_the_weights_of_plain_steps(name, use_graphs):
    plain = weights(name)
    use_graphs()
    assert weights(name) == plain and Graph.replays > 50
    assert not torch.backends.cuda.matmul.allow_tf32


def test_a_graph_that_gives_wrong_gradients_is_dropped(use_graphs, caplog):
    class Stuck(Graph):
        def replay(self):
            pass

    plain = weights("mlp")
    use_graphs(Stuck)
    with caplog.at_level(logging.WARNING):
        assert weights("mlp") == plain and "without it" in caplog.text


def test_graphs_need_both_a_gpu_and_the_switch(monkeypatch):
    monkeypatch.delenv(gradients.SWITCH, raising=False)
    assert not gradients.wants_graph(torch.device("cuda"))
    monkeypatch.setenv(gradients.SWITCH, "1")
    assert gradients.wants_graph(torch.device("cuda")) and not gradients.wants_graph(torch.device("cpu"))


@pytest.mark.parametrize("name", MODELS)
def test_no_step_would_wait_for_the_host(name, watch_steps):
    """These operations read a value back, have a shape that depends on values, or bring in a tensor from the host."""
    waiting = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten.lift_fresh}
    waiting |= {aten._linalg_check_errors, aten._linalg_eigh, aten._unique2, aten.is_nonzero, aten._to_copy}
    watch = Operations()
    watch_steps(lambda module: watch)
    weights(name)
    used = {operation.overloadpacket for operation, *_ in watch.seen}
    assert aten._fused_adam_ in used or aten._fused_adamw_ in used
    assert not used & waiting


class TensorFloat(TorchDispatchMode):
    """Cuts the factors of each matrix product to TF32's 10 bits of mantissa."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket in (aten.mm, aten.bmm, aten.addmm, aten.baddbmm):
            args = (*args[:-2], *((factor.view(torch.int32) & -(2**13)).view(torch.float32) for factor in args[-2:]))
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("model", [MLP(max_epochs=12), PDFNet(members=5, hidden=[32, 32], effort=0.3)], ids=MODELS)
def test_tf32_in_the_training_pass_costs_no_accuracy(model, columns, monkeypatch):
    """On real magnitudes and all their colors, whose narrow directions are where rounding could hurt."""
    galaxies = photoz.sample().dropna().sample(frac=1, random_state=0)
    mags, z = galaxies[columns["mags"]].to_numpy(np.float32), galaxies.z.to_numpy()
    blue, red = np.triu_indices(mags.shape[1], 1)
    X = np.hstack([mags, mags[:, blue] - mags[:, red]])

    def rmse():
        fitted = model.set_params(device="cpu").fit(X[:1000], z[:1000])
        return np.sqrt(np.mean((fitted.predict(X[1000:]) - z[1000:]) ** 2))

    def rounded(*arguments, plain=gradients.Gradients._plain):
        with TensorFloat():
            return plain(*arguments)

    exact = rmse()
    monkeypatch.setattr(gradients.Gradients, "_plain", rounded)
    assert exact < 0.025 and 0 < abs(rmse() / exact - 1) < 0.02


@pytest.mark.parametrize("error", [torch.OutOfMemoryError, torch.AcceleratorError])
def test_a_failing_gpu_gives_one_message(error, train, tmp_path, monkeypatch):
    def fail(*_):
        raise error("CUDA says no.\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(gradients.Gradients, "__call__", fail)
    train(tmp_path, "model=mlp").fails_with("CUDA says no.", "device to cpu")
