import shutil

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import photoz
from photoz.runs import Run
from photoz.workflows.explain import explain_galaxy


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained") / "run"
    outcome = train(folder, "model.n_estimators=60", "data=extended")
    assert outcome.code == 0, outcome.err
    return Run.open(folder)


def test_contributions_lead_from_the_mean_galaxy_to_the_runs_own_prediction(run):
    row = run.predictions.slice(7, 1).to_pylist()[0]
    found = explain_galaxy(run.folder, id=row["id"])
    assert (found.z_phot, found.z_spec) == (row["z_phot"], row["z_spec"])
    assert found.baseline + sum(value for value, _ in found.contributions.values()) == pytest.approx(row["z_phot"])
    assert found.baseline == pytest.approx(run.training_rows().z.mean(), abs=0.01)
    assert found.contributions == explain_galaxy(run.folder, row=7).contributions


def test_neighbors_are_those_of_scikit_learn(run):
    found, features = explain_galaxy(run.folder, row=0, neighbors=5), photoz.load(run.folder).pipeline.features
    search = NearestNeighbors().fit(features.scaled(run.training_rows()))
    expected = run.training_rows().take(search.kneighbors(features.scaled(found.galaxy), 5)[1][0])
    assert found.neighbors.ids == expected.ids and np.array_equal(found.neighbors.z, expected.z)


def test_an_unobserved_band_contributes_next_to_nothing(sdss, columns):
    model = photoz.PhotoZ(model="polynomial", **columns).fit(sdss)
    far = sdss.nlargest(10, "z")[-1:]
    seen, unseen = (explain_galaxy(model, t, row=0, training=sdss) for t in (far, far.assign(mag_g=np.nan)))
    assert abs(unseen.contributions["mag_g"][0]) < 0.1 * seen.contributions["mag_g"][0]
    with pytest.raises(photoz.PhotozError, match="measured in no band"):
        explain_galaxy(model, far.assign(**dict.fromkeys(columns["mags"], np.nan)), row=0)
    with pytest.raises(photoz.PhotozError, match="without test rows"):
        explain_galaxy(model, row=0)


def test_the_command_prints_and_draws_and_never_overwrites(cli, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = run.predictions.slice(0, 1).to_pylist()[0]
    out = cli("explain", f"run={run.folder}", "row=0").out
    assert f"z_phot {row['z_phot']:.4f}" in out and f"z_spec {row['z_spec']:.4f}" in out
    assert "nearest in training" in out and out.endswith(f"Figure: galaxy_{row['id']}.png\n")
    assert cli("explain", f"run={run.folder}", f"id={row['id']}").out.endswith("-2.png\n")
    cli("explain", f"run={run.folder}", "row=0", f"output=galaxy_{row['id']}.pdf").fails_with("already exists")
    assert len(list(tmp_path.iterdir())) == 4


def test_a_run_shared_without_its_rows_still_explains_a_galaxy_from_a_file(cli, run, sdss, tmp_path):
    shared = shutil.copytree(run.folder, tmp_path / "shared", ignore=shutil.ignore_patterns("*_rows.parquet"))
    table = sdss.drop(columns="z").assign(id=[f"J{number}" for number in range(len(sdss))], mag_u=99.0, mag_K=np.nan)
    table.to_csv(tmp_path / "new.csv", index=False)
    out = cli("explain", f"run={shared}", f"input={tmp_path}/new.csv", "id=J12", f"output={tmp_path}/one.png").out
    assert f"z_phot {photoz.load(shared).predict(table).z_phot[12]:.4f}" in out and "z_spec" not in out
    assert "no neighbors" in out and "not detected" in out and "imputed" in out
    assert (tmp_path / "one.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either id or row"),
        (["row=1", "id=1"], "either id or row"),
        (["row=-1"], "row is -1"),
        (["row=200"], "no row 200"),
        (["id=nobody"], "no id 'nobody'"),
        (["row=0", "neighbors=many"], "neighbors is 'many'"),
        (["row=0", "output=galaxy.jpg"], ".png or .pdf"),
    ],
)
def test_bad_requests_are_refused(cli, run, arguments, words):
    cli("explain", f"run={run.folder}", *arguments).fails_with(words)


def test_a_repeated_id_is_refused(run, sdss):
    with pytest.raises(photoz.PhotozError, match=r"2 rows have id '5'. Choose by row: \[0, 2\]"):
        explain_galaxy(run.folder, sdss[:3].assign(id=[5, 6, 5]), id=5)


def test_explaining_trees_loads_neither_torch_nor_matplotlib(python, run, tmp_path):
    script = (
        "import sys, pathlib, photoz; from photoz.runs import Run; from photoz.workflows.explain import *\n"
        "folder, out = map(pathlib.Path, sys.argv[1:]); run = Run.open(folder)\n"
        "write_explanations(photoz.load(folder), run.training_rows(), run.test_rows(), out)\n"
        "print({'torch', 'captum', 'matplotlib'} & set(sys.modules))"
    )
    assert python("-c", script, run.folder, tmp_path).out == "set()\n"
    assert (tmp_path / "importances.csv").read_text().startswith('"method","level","name","value","error"\n')
