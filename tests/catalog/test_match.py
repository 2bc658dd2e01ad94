import numpy as np
import pyarrow as pa
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from numpy.testing import assert_allclose

from photoz.catalog import matching
from photoz.errors import PhotozError
from photoz.formats import open_table, write_table
from photoz.workflows import match as workflow


@pytest.mark.parametrize("center", [(0, 0), (123, 90), (200, -45)])
@pytest.mark.parametrize("radius", [0.5, 3])
def test_pairs_equal_a_brute_force_search_with_astropy(monkeypatch, center, radius):
    monkeypatch.setattr(matching, "BLOCK_ROWS", 64)
    rng = np.random.default_rng(0)
    origin = SkyCoord(*center, unit="deg")

    left, right = (
        origin.directional_offset_by(rng.uniform(0, 360, n) * units.deg, rng.uniform(0, 30, n) * units.arcsec)
        for n in (300, 200)
    )
    separations = left[:, None].separation(right[None]).arcsec
    expected = {}
    for i, j in sorted(np.argwhere(separations <= radius).tolist(), key=lambda pair: separations[*pair]):
        if i not in expected and j not in expected.values():
            expected[i] = j
    sides = [(side.ra.deg, side.dec.deg) for side in (left, right)]
    pairs, swapped = matching.match(*sides, radius), matching.match(*sides[::-1], radius)
    assert dict(zip(pairs.left, pairs.right, strict=True)) == expected
    assert dict(zip(swapped.right, swapped.left, strict=True)) == expected
    assert_allclose(pairs.separation_arcsec, separations[pairs.left, pairs.right], atol=1e-6)
    assert pairs.contested[0] == (separations <= radius).any(axis=1).sum() - len(expected)


def test_a_pile_of_placeholder_positions_is_refused():
    pile = np.zeros(5000), np.zeros(5000)
    with pytest.raises(PhotozError, match="placeholder"):
        matching.match(pile, pile, 1)


@pytest.fixture
def arguments(tmp_path):
    left = {"id": [2**62 + n for n in range(5)], "ra": [30, 10, 10.0001, -999, 50], "dec": [5.0] * 5, "z": [20.0] * 5}
    write_table(pa.table(left), tmp_path / "a.csv")
    write_table(pa.table({"RA": np.radians([10, 30]), "DE": np.radians([5, 5]), "Z": [0.1, 0.3]}), tmp_path / "b.fits")
    paths = [f"left={tmp_path}/a.csv", f"right={tmp_path}/b.fits", f"output={tmp_path}/out.parquet"]
    return ["match", *paths, "right_dec=DE", "right_angle_unit=rad"]


def test_the_command_joins_rows_and_accounts_for_the_rest(tmp_path, arguments, cli, monkeypatch):
    monkeypatch.setattr(workflow, "CHUNK_CELLS", 8)
    outcome = cli(*arguments)
    joined = open_table(tmp_path / "out.parquet").read().to_pydict()
    assert list(joined) == ["id", "ra", "dec", "z", "RA_2", "DE", "Z_2", "separation_arcsec"]
    assert (joined["id"], joined["Z_2"]) == ([2**62, 2**62 + 1], [0.3, 0.1])
    assert "5 rows; 1 have no neighbour, 1 lost theirs to a nearer row, 1 have no valid" in outcome.out


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["output={}/a.csv", "overwrite=true"], "one of the inputs"),
        (["right_angle_unit=deg"], "No row of a.csv"),
        (["radius_arcsec=-1"], "above 0"),
        (["left_ra=alpha"], "Set left_ra"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(tmp_path, arguments, cli, extra, message):
    cli(*arguments, *(text.format(tmp_path) for text in extra)).fails_with(message)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.fits"]
