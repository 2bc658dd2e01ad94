"""A real HATS catalogue, made by lsdb, through the command and through the example in the docs."""

import re

import numpy as np
import pyarrow.parquet as pq
import pytest

import photoz

lsdb = pytest.importorskip("lsdb")


@pytest.fixture(scope="module")
def hats(resample, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("hats"), resample(400)
    catalog = lsdb.from_dataframe(table.to_pandas(), lowest_order=0, highest_order=0, margin_threshold=3600)
    catalog.write_catalog(folder / "survey")
    assert catalog.npartitions > 2
    return folder, table


def agrees(found, model, table):
    expected = model.predict(table)
    found = found.sort_values("id")
    assert found["id"].tolist() == expected["id"].tolist()  # each row once, and none from the margins
    np.testing.assert_allclose(found["z_phot"].to_numpy(float), expected["z_phot"], atol=1e-5)


def test_the_command_reads_hats(predict, models, hats, tmp_path):
    folder, table = hats
    assert predict(folder / "survey", tmp_path / "out.parquet", "carry=[_healpix_29]").code == 0
    agrees(pq.read_table(tmp_path / "out.parquet").to_pandas(), photoz.load(models("pdfnet")), table)


@pytest.mark.parametrize("model", ["pdfnet", "lgbm"])
def test_the_lsdb_example(models, hats, pytestconfig, monkeypatch, model):
    folder, table = hats
    page = (pytestconfig.rootpath / "docs" / "predict.md").read_text()
    (example,) = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "lsdb" in code]
    monkeypatch.chdir(folder)
    names = {}
    exec(example.replace("runs/gama", models(model).as_posix()), names)
    agrees(names["redshifts"].compute(), photoz.load(models(model)), table)
