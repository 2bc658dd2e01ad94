"""Settings that are wrong, and settings under which a network cannot learn."""

import json

from photoz.runs import Run

SCRIPT = """
import json, sys
from photoz.cli import main

for command in json.loads(sys.argv[1]):
    try:
        main(command.split())
    except SystemExit:
        pass
print({"torch", "lightgbm", "matplotlib"} & set(sys.modules))
"""
MISTAKES = [
    *(f"train model={name} +model.typo=1" for name in ("lgbm", "mlp", "pdfnet", "lgbm_distilled")),
    "train model=mlp catalog.path=absent.csv",
    "train experiment=paper model=absent",
    "evaluate run=absent",
    "explain run=absent row=0",
    "explore sample_rows=1",
    "explore catalog.path=absent.csv",
    "inspect input=absent.csv",
    "match left=absent.csv right=absent.csv output=pairs.csv",
    "nz run=absent input=absent.csv output=nz",
    "simulate rows=-1 output=rows.csv",
]
NETWORK = ("model=mlp", "model.device=cpu", "model.max_epochs=2", "wandb=disabled", "report=false")


def test_a_mistake_in_any_command_loads_no_heavy_library(python, tmp_path):
    outcome = python("-c", SCRIPT, json.dumps(["--help", *MISTAKES]), cwd=tmp_path)
    assert outcome.out.endswith("set()\n") and outcome.err.count("Error: ") == len(MISTAKES), outcome.err


def test_a_diverging_network_is_refused_and_leaves_no_run(cli, inputs, tmp_path):
    files = f"catalog.path={inputs}/galaxies.parquet", f"run_dir={tmp_path}"
    cli("train", *files, *NETWORK, "model.learning_rate=1e30").fails_with("diverged", "model.learning_rate")
    assert not (tmp_path / "run.json").exists()


def test_a_search_goes_on_past_a_diverging_network(cli, inputs, tmp_path):
    files = f"catalog.path={inputs}/galaxies.parquet", f"run_dir={tmp_path}"
    search = "search=random", "search.candidates=4", "model.space.learning_rate=[0.004,1e30]"
    assert cli("train", *files, *NETWORK, *search).code == 0
    record = Run.open(tmp_path).record
    assert record["search"]["failed"] and "diverged" in " ".join(record["notes"])


def test_common_slips_name_their_remedy(cli, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("inspect", f"input={inputs}/galaxies.parquet").code == 0
    cli("train", "catalog=galaxies").fails_with("add --config-dir photoz_conf")
    cli("train", "model=lgbm,mlp").fails_with("model=lgbm,mlp has several values", "add -m")
    cli("inspect", "galaxies.fits").fails_with("input=FILE")
    cli("predict", f"run={inputs}/rnu", f"input={inputs}/galaxies.parquet", "output=z.csv").fails_with(f"{inputs}/run")
