import numpy as np
import pyarrow as pa
import pytest

from photoz.catalog.cuts import Cut
from photoz.errors import PhotozError
from photoz.formats import open_table

SOURCE = open_table(
    pa.table(
        {
            "class": pa.array(["GALAXY ", "STAR", "QSO", None]).dictionary_encode(),
            "r": pa.array([17.77, 18, 16, np.nan], pa.float32()),
            "mag (AB)": [19.0, 18, 18, 18],
            "flags": [0, 4, 5, 1],
            "id": pa.array([2**64 - 1, 2**64 - 2, 1, 2], pa.uint64()),
            "clean": [True, False, True, None],
            "flux": [[1.0, 5], [1, 0], [1, 2], [1, 9]],
        }
    )
)


def passing(text):
    cut = Cut(text)
    return np.flatnonzero(cut.passes(SOURCE.read(list(dict.fromkeys(cut.columns))))).tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('class == "GALAXY"', [0]),
        ("CLASS != 'STAR'", [0, 2]),
        ('class not in ["STAR", "QSO"]', [0]),
        ("16 < r <= 17.77", [0]),
        ("not r > 17", [2]),
        ("r < 17 OR flags == 1", [2, 3]),
        ("abs(r - `mag (AB)`) > 1e0 and r > -5", [0, 2]),
        ("flags & 4 == 0", [0, 3]),
        ("flux.0 / flux.1 > 0.15", [0, 2]),
        (f"id == {2**64 - 1}", [0]),
        ("clean", [0, 2]),
        ("clean == 0", [1]),
    ],
)
def test_cuts(text, rows):
    assert passing(text) == rows


@pytest.mark.parametrize(
    "text", ["r = 1", "r", "1 < 2", "class > 3", "r == 'a'", "r ** 2 > 1", "r(flags)", "r[0] > 1", "[r for r in r]", ""]
)
def test_anything_else_is_refused(text):
    with pytest.raises(PhotozError):
        passing(text)


def test_a_cut_runs_no_code(tmp_path):
    with pytest.raises(PhotozError):
        passing(f"open('{tmp_path / 'made'}', 'w') == r")
    assert not list(tmp_path.iterdir())
