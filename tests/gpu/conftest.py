import contextlib

import pytest


@pytest.fixture
def watch_steps(monkeypatch):
    """Run training steps, optimizers and all, inside `context(module)`. An epoch's first step may set things up."""
    from photoz.models import lightning

    def watch(context):
        def train(module, *arguments):
            step = module.training_step

            def watched(batch, batch_idx):
                with context(module) if batch_idx else contextlib.nullcontext():
                    step(batch, batch_idx)

            module.training_step = watched
            lightning.train(module, *arguments)

        for trainer in ("mlp_training", "pdfnet.networks"):
            monkeypatch.setattr(f"photoz.models.{trainer}.train", train)

    return watch
