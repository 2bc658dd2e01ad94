"""Each galaxy's redshift comes from its own columns, and lands beside its own id."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import photoz
from photoz.runs import Run

NAMES = "catalog.names=[key,g,r,i,zs]"


@pytest.fixture(scope="module")
def rows(sdss):
    return pd.DataFrame({"key": range(1000), "g": sdss.mag_g, "r": sdss.mag_r, "i": sdss.mag_i, "zs": sdss.z})


@pytest.fixture(scope="module")
def fit(cli, rows, tmp_path_factory):
    def run(*overrides, header=False):
        folder = tmp_path_factory.mktemp("columns")
        rows[:600].to_csv(folder / "rows.csv", header=header, index=False)
        catalog = ["catalog=file", f"catalog.path={folder}/rows.csv", "catalog.mags=[g,r,i]", "catalog.redshift=zs"]
        quick = ["model=polynomial", "wandb=disabled", "report=false", f"run_dir={folder}/run"]
        done = cli("train", *catalog, NAMES, "catalog.id=key", *quick, *overrides)
        assert done.code == 0, done.err
        return folder / "run"

    return run


@pytest.fixture(scope="module")
def run(fit):
    return fit(header=list("abcde"))


@pytest.fixture
def redshifts(cli, run, tmp_path):
    def predict(table, *overrides, header=True, run=run):
        table.to_csv(tmp_path / "in.csv", header=header, index=False)
        files = [f"run={run}", f"input={tmp_path}/in.csv", f"output={tmp_path}/out.parquet", "overwrite=true"]
        done = cli("predict", *files, *overrides)
        assert done.code == 0, done.err
        return pd.read_parquet(tmp_path / "out.parquet")

    return predict


def test_trainings_names_serve_only_files_without_a_header_or_with_trainings(redshifts, run, rows):
    expected = photoz.load(run).predict(rows).z_phot
    assert_array_equal(redshifts(rows[["key", "i", "r", "g"]].assign(size=1.5)).z_phot, expected)
    for header in (False, list("abcde")):
        assert_array_equal(redshifts(rows, header=header).z_phot, expected)
    assert_array_equal(redshifts(rows, NAMES, header=list("vwxyz")).z_phot, expected)


def test_nor_do_they_relabel_a_test_file_or_a_target(fit, rows, tmp_path):
    rows[600:][["i", "r", "g", "zs", "key"]].to_csv(tmp_path / "test.csv", index=False)
    rows[600:][["key", "i", "r", "g"]].assign(size=1.5).to_csv(tmp_path / "target.csv", index=False)
    run = Run.open(fit(f"catalog.test_path={tmp_path}/test.csv", f"catalog.target={tmp_path}/target.csv"))
    assert_array_equal(run.predictions["z_phot"], photoz.load(run.folder).predict(rows[600:]).z_phot)
    assert run.record["target"]["uncovered_share"] < 0.1


def test_a_row_without_photometry_keeps_its_place_unless_its_id_is_blank_too(redshifts, run, rows):
    table = rows[:10].astype({"key": "Int64"})
    table.loc[3] = np.nan
    expected = photoz.load(run).predict(table)
    found = redshifts(table[["g", "r", "i"]])
    assert_array_equal(found.z_phot, expected.z_phot)
    assert np.flatnonzero(found.flag_no_photometry).tolist() == [3]
    assert_array_equal(redshifts(table).z_phot, expected.z_phot.drop(3))


@pytest.mark.parametrize("labels", [["1001.10", "1001.1", "1001.20"], ["1001", "12E3", "1003"]])
def test_ids_and_carried_labels_come_out_as_they_went_in(redshifts, rows, labels):
    found = redshifts(rows[:3].assign(key=labels, plate=labels), "carry=[plate,g]")
    assert found.key.tolist() == found.plate.tolist() == labels and found.g.dtype == float


def test_ids_are_written_under_the_name_given(redshifts, rows):
    found = redshifts(rows.assign(number=rows.key + 7), "catalog.id=number", "carry=[number,key]")
    assert found.columns[0] == "number" and found.number.equals(rows.key + 7) and found.key.equals(rows.key)


@pytest.mark.parametrize("tasks", [1, 2])
def test_qp_files_number_the_rows_of_the_whole_input(cli, run, rows, tmp_path, tasks):
    (tmp_path / "in").mkdir()
    for number in range(4):
        rows[["g", "r", "i"]][: number + 2].to_csv(tmp_path / "in" / f"{number}.csv", index=False)
    for task in reversed(range(tasks)):
        files = [f"run={run}", f"input={tmp_path}/in", f"output={tmp_path}/out", "format=hdf5"]
        assert cli("predict", *files, f"task={task}", f"tasks={tasks}").code == 0
    ids = [table["id"].to_numpy() for table, _ in photoz.read_predictions(tmp_path / "out")]
    assert_array_equal(np.concatenate(ids), np.arange(14))


def test_extra_columns_that_a_model_does_without_are_not_asked_for(fit, redshifts, rows, caplog):
    model = photoz.PhotoZ(model="polynomial", mags=["g", "r"], extra=["size"], redshift="zs").fit(rows)
    assert "Only data=extended uses catalog.extra" in caplog.text and len(model.predict(rows)) == 1000
    run = fit("catalog.mags=[g,r]", "catalog.extra=[i]")
    assert redshifts(rows[["g", "r"]], run=run).equals(redshifts(rows[["g", "r"]], "catalog.extra=[i]", run=run))
