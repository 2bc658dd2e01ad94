"""The GPU path on a real GPU, held against the CPU."""

import contextlib
import logging

import numpy as np
import pandas as pd
import pytest
import torch

import photoz
from photoz.models import checkpoint, gradients
from photoz.models.resuming import resumable
from photoz.models.spec import ModelSpec
from photoz.runs import Run
from photoz.workflows.explain import write_explanations

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

NETWORKS = ("mlp", "pdfnet")


@pytest.fixture(params=["0", "1"], ids=["plain", "graphs"])
def graphs(request, monkeypatch):
    monkeypatch.setenv(gradients.SWITCH, request.param)
    return request.param == "1"


def fit(name, on_step=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)).astype(np.float32)
    z = 1.5 + np.tanh(X[:, 0], dtype=float) + rng.normal(0, 0.03, len(X))
    return ModelSpec.of(name).build(0, device="cuda").fit(X, z, on_step=on_step).predict(X)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_gpu_trains_as_well_as_the_cpu(name, graphs, train, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        for device in ("cpu", "cuda"):
            assert train(tmp_path / device, f"model={name}", f"model.device={device}").code == 0
    on_cpu, on_gpu = (Run.open(tmp_path / device).record["metrics"]["rmse"] for device in ("cpu", "cuda"))
    assert on_gpu < 1.1 * on_cpu and "CUDA graph" not in caplog.text


@pytest.mark.parametrize("name", NETWORKS)
def test_no_step_waits_for_the_host(name, graphs, watch_steps):
    @contextlib.contextmanager
    def strictly(module):
        assert (module.gradients.graph is not None) == graphs and module.device.type == "cuda"
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    watch_steps(strictly)
    assert np.isfinite(fit(name)).all()


@pytest.mark.parametrize("name", NETWORKS)
def test_a_resumed_fit_equals_an_unbroken_one(name, graphs, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "PAUSE_SECONDS", (0, 0))

    def interrupt(step, losses):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), resumable(tmp_path, name, interrupt) as on_step:
        fit(name, on_step)
    with resumable(tmp_path, name, None) as on_step:
        resumed = fit(name, on_step)
    np.testing.assert_allclose(resumed, fit(name), atol=1e-4)


@pytest.mark.parametrize("name", NETWORKS)
def test_attributions_and_predictions_match_the_cpus(name, train, cli, sdss, tmp_path, monkeypatch):
    assert train(tmp_path / "run", f"model={name}").code == 0
    sdss.to_parquet(tmp_path / "rows.parquet")
    run, redshifts, importances = Run.open(tmp_path / "run"), {}, {}
    for device in ("cuda", "cpu"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda device=device: device == "cuda")
        output = tmp_path / f"{device}.parquet"
        files = f"run={run.folder}", f"input={tmp_path}/rows.parquet", f"output={output}"
        assert cli("predict", *files, f"device={device}").code == 0
        redshifts[device] = pd.read_parquet(output).z_phot
        write_explanations(photoz.load(run.folder), run.training_rows(), run.test_rows(), tmp_path)
        importances[device] = pd.read_csv(tmp_path / "importances.csv").query("method == 'integrated_gradients'")
    np.testing.assert_allclose(redshifts["cuda"], redshifts["cpu"], atol=1e-5)
    assert len(importances["cpu"])
    np.testing.assert_allclose(importances["cuda"].value, importances["cpu"].value, rtol=0.01, atol=1e-6)
