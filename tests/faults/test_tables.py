"""Degenerate tables, through every command that reads one and through Python."""

import numpy as np
import pandas as pd
import pytest

import photoz
from photoz import PhotoZ, PhotozError

BANDS = [f"mag_{band}" for band in "ugrizJHK"]
TABLES = {
    "empty": lambda table: table[:0],
    "one row": lambda table: table[:1],
    "a missing band": lambda table: table.assign(mag_g=np.nan),
    "no photometry": lambda table: table.assign(**dict.fromkeys(BANDS, np.nan)),
    "no redshifts": lambda table: table.assign(z=np.nan),
    "no positions": lambda table: table.assign(ra=np.nan),
    "a constant band": lambda table: table.assign(mag_g=17.5),
    "repeated names": lambda table: pd.concat([table, table[["mag_g", "ra"]]], axis=1),
    "a text position": lambda table: table.assign(ra=table.ra.astype(object).mask(table.index == 307, "12h")),
    "text": lambda table: table.assign(mag_g=table.mag_g.astype(object).mask(table.index == 307, "bright")),
}
READERS = "train evaluate predict inspect match explore explain"
REFUSALS = [
    ("empty", "train evaluate inspect explore", "has no rows"),
    ("empty", "match explain", "0 rows"),
    ("one row", "train explore", "Only 1 usable"),
    ("one row", "evaluate", "too few"),
    ("a missing band", "train", "Band 'g' is measured in none"),
    ("no photometry", "train evaluate explore", "no valid photometry"),
    ("no photometry", "explain", "measured in no band"),
    ("no redshifts", "train evaluate explore", "no valid redshift"),
    ("no positions", "match", "has a valid position"),
    ("repeated names", READERS.replace("inspect", ""), "2 columns named"),
    ("a text position", "match", "'12h' in column 'ra'"),
    ("text", READERS.replace("match", ""), "Line 9 of odd.csv has 'bright' in column 'mag_g'"),
]


@pytest.fixture(scope="module")
def odd(sdss):
    return lambda kind: TABLES[kind](sdss[300:500])


@pytest.fixture
def use(cli, arguments, odd, tmp_path):
    def run(command, kind):
        odd(kind).to_csv(table := tmp_path / "odd.csv", index=False)
        return cli(*arguments(command, tmp_path / "out", table), *[f"catalog.path={table}"] * (command == "evaluate"))

    return run


@pytest.mark.parametrize(
    ("kind", "command", "words"), [(kind, name, words) for kind, names, words in REFUSALS for name in names.split()]
)
def test_a_command_refuses_by_name_and_writes_nothing(kind, command, words, use, contents, tmp_path):
    use(command, kind).fails_with(words)
    assert not [name for name in contents(tmp_path / "out") if ".partial" not in name]


@pytest.mark.parametrize("kind", ["empty", "one row", "a missing band", "no photometry", "a constant band"])
def test_prediction_gives_each_row_a_finite_answer_and_says_what_it_lacked(kind, use, odd, inputs, tmp_path):
    assert use("predict", kind).code == 0
    for table in (pd.read_parquet(tmp_path / "out/result.parquet"), photoz.load(inputs / "run").predict(odd(kind))):
        assert list(table.id) == list(odd(kind).id) and np.isfinite(table[["z_phot", "z_std"]]).all(axis=None)
        assert table.flag_no_photometry.sum() == len(table) * (kind == "no photometry")
        assert table.flag_missing_band.all() or kind != "a missing band"


@pytest.mark.parametrize("command", ["explain", "match"])
def test_one_row_is_explained_and_matched(command, cli, arguments, few, contents, tmp_path):
    few[:1].to_csv(table := tmp_path / "one.csv", index=False)
    assert cli(*arguments(command, tmp_path / "out", table)).code == 0 and contents(tmp_path / "out")


def test_long_ids_that_were_written_as_floats_keep_every_digit(few, inputs, tmp_path):
    ids = [f"{1237648720693755918 + row}.0" for row in range(5)]
    few[:5].assign(id=ids).to_csv(tmp_path / "ids.csv", index=False)
    assert list(photoz.load(inputs / "run").predict(tmp_path / "ids.csv").id) == ids


@pytest.mark.parametrize("kind", ["empty", "no photometry"])
def test_nz_refuses_predictions_without_galaxies(kind, use, cli, arguments, tmp_path):
    use("predict", kind)
    cli(*arguments("nz", tmp_path), f"input={tmp_path}/out/result.parquet").fails_with("0 galaxies are left")


def test_a_constant_band_is_warned_of_once_and_the_other_bands_still_count(use, odd, tmp_path):
    outcome = use("train", "a constant band")
    scored = pd.read_parquet(tmp_path / "out/result/predictions.parquet")
    assert outcome.err.count("exactly magnitude 17.5") == 1
    assert np.corrcoef(scored.z_phot, scored.z_spec)[0, 1] > 0.5


def test_inspect_names_the_repeated_columns_that_it_leaves_out(use):
    outcome = use("inspect", "repeated names")
    assert outcome.code == 0 and "['ra', 'mag_g']" in outcome.err


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("empty", "no rows"),
        ("one row", "at least 50"),
        ("a missing band", "measured in none"),
        ("no redshifts", "no valid redshift"),
        ("repeated names", "2 columns named"),
        ("text", "bright"),
    ],
)
def test_python_refuses_them_too(kind, words, odd, columns):
    with pytest.raises(PhotozError, match=words):
        PhotoZ(**columns).fit(odd(kind))


@pytest.mark.parametrize("model", ["lgbm", "polynomial", "kdtree", "svr", "knn", "annz", "mlp"])
def test_one_redshift_for_all_is_predicted_for_all(model, few, columns):
    settings = {"name": model, "folds": 1} | {"mlp": {"max_epochs": 3}, "annz": {"committee": 1}}.get(model, {})
    fitted = PhotoZ(model=settings, **columns).fit(few[:150].assign(z=0.1))
    np.testing.assert_allclose(fitted.predict(few[150:]).z_phot, 0.1, atol=0.005)
