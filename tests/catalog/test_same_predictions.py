"""The same rows give the same redshifts, however they were saved."""

import h5py
import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_array_equal

from photoz.formats import open_table

BANDS = "ugrizJHK"


def save_datasets(table, path):
    with h5py.File(path, "w") as file:
        file.update({f"photometry/{name}": values.to_numpy() for name, values in table.items()})


def save_edited(edit, encoding="utf-8", **options):
    return lambda table, path: path.write_bytes(edit(table.to_csv(index=False, **options)).encode(encoding))


def save_with_astropy(**options):
    return lambda table, path: Table.from_pandas(table).write(path, **options)


FORMS = {
    "a.fits.gz": save_with_astropy(),
    "a.h5": save_with_astropy(path="rows"),
    "a.hdf5": save_datasets,
    "a.ecsv": save_with_astropy(),
    "a.vot": save_with_astropy(format="votable"),
    "a.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "tabs.csv": save_edited(str, sep="\t"),
    "a.cat": save_edited(lambda text: "# " + text, sep=" ", na_rep="-999"),
    "european.csv": save_edited(str, sep=";", decimal=","),
    "upper.csv": save_edited(str.upper),
    "padded.csv": save_edited(lambda text: text.replace(",", " , ")),
    "blank_rows.csv": save_edited(lambda text: text.replace("\n", "\n\n")),
    "titled.csv": save_edited(lambda text: "My galaxies\n" + text),
    "skyserver.csv": save_edited(lambda text: "#Table1\n" + text),
    "windows.csv": save_edited(str, encoding="utf-8-sig", lineterminator="\r\n"),
}


@pytest.fixture(scope="module")
def rows(sdss):
    rows = sdss[:60].copy()
    rows["id"] += 2**62
    rows.loc[0, "mag_u"], rows.loc[1, "mag_J"], rows.loc[2, "err_g"] = 99, np.nan, 5000
    return rows


@pytest.fixture(scope="module")
def predict(cli, train, tmp_path_factory):
    run = tmp_path_factory.mktemp("same") / "run"
    outcome = train(run, "data=extended")
    assert outcome.code == 0, outcome.err

    def run_on(path, *overrides):
        output = path.with_name(f"{path.name}.out.parquet")
        outcome = cli("predict", f"run={run}", f"input={path}", f"output={output}", *overrides)
        assert outcome.code == 0, outcome.err
        return open_table(output).read()

    return run_on


@pytest.fixture(scope="module")
def expected(rows, predict, tmp_path_factory):
    path = tmp_path_factory.mktemp("same") / "rows.parquet"
    rows.to_parquet(path)
    return predict(path)


def assert_same(found, expected):
    assert found.column_names == expected.column_names
    for name in expected.column_names:
        assert_array_equal(found[name], expected[name], name)


@pytest.mark.parametrize("name", FORMS)
def test_every_format_and_form(tmp_path, rows, predict, expected, name):
    FORMS[name](rows, tmp_path / name)
    assert_same(predict(tmp_path / name), expected)


@pytest.mark.parametrize(("unit", "zero_point"), [("nJy", 31.4), ("µJy", 23.9)])
def test_fluxes(tmp_path, rows, predict, expected, unit, zero_point):
    table = rows.copy()
    for band in BANDS:
        table[f"f_{band}"] = 10 ** (0.4 * (zero_point - table.pop(f"mag_{band}").astype(float)))
        table[f"err_{band}"] = table[f"err_{band}"].astype(float) * table[f"f_{band}"] * np.log(10) / 2.5
    table.to_parquet(tmp_path / "fluxes.parquet")
    overrides = [f"catalog.fluxes=[{','.join(f'f_{band}' for band in BANDS)}]", f"catalog.flux_unit={unit}"]
    assert_same(predict(tmp_path / "fluxes.parquet", *overrides), expected)
