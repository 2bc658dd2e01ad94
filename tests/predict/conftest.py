import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photoz import PhotoZ
from photoz.workflows.predict_parts import BLOCK_ROWS


@pytest.fixture(scope="session")
def models(sdss, columns, tmp_path_factory):
    """The folder of a small saved model, by name."""
    settings = {"lgbm": {"n_estimators": 30}, "pdfnet": {"effort": 0.02, "members": 5}}
    root = tmp_path_factory.mktemp("models")

    def folder(name):
        if not (root / name).exists():
            model = PhotoZ(model={"name": name} | settings[name], data="extended", ra="ra", dec="dec", **columns)
            model.fit(sdss).save(root / name)
        return root / name

    return folder


@pytest.fixture(scope="session")
def resample(sdss):
    """A table of different galaxies with 64-bit ids; some lack J, some are undetected in u, and row 3 has nothing."""

    def table(rows, seed=0):
        rng = np.random.default_rng(seed)
        frame = sdss.sample(rows, replace=True, random_state=seed).reset_index(drop=True)
        mags = [name for name in frame if name.startswith("mag_")]
        frame[mags] += rng.normal(0, 0.02, (rows, len(mags)))
        frame.loc[::50, "mag_J"], frame.loc[1::70, "mag_u"], frame.loc[3:3, mags] = np.nan, 99, np.nan
        frame["id"] = 2**62 + 10**7 * seed + np.arange(rows)
        return pa.Table.from_pandas(frame).replace_schema_metadata()

    return table


@pytest.fixture(scope="session")
def survey(resample, tmp_path_factory):
    """A Parquet file of a little over three blocks."""
    path = tmp_path_factory.mktemp("survey") / "survey.parquet"
    pq.write_table(resample(3 * BLOCK_ROWS + 77), path)
    return path


@pytest.fixture
def predict(cli, models):
    def run(source, output, *overrides, model="pdfnet"):
        return cli("predict", f"run={models(model)}", f"input={source}", f"output={output}", *overrides)

    return run
