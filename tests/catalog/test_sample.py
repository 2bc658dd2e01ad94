import runpy
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_sample.py"))
SHIPPED = SCRIPT["SAMPLE"] / "sdss_2mass.parquet"


def test_the_shipped_sample_is_what_the_script_derives(tmp_path):
    SCRIPT["main"](tmp_path)
    made, shipped = pq.read_table(tmp_path / SHIPPED.name), pq.read_table(SHIPPED)
    assert made.schema == shipped.schema
    for name in made.column_names:
        np.testing.assert_array_equal(made[name], shipped[name])
    assert "BSD 3-Clause" in (tmp_path / "LICENSE").read_text()
    assert (tmp_path / "LICENSE").read_text() == SHIPPED.with_name("LICENSE").read_text()


def test_the_sample_is_small_and_marks_what_it_lacks():
    table = pq.read_table(SHIPPED).to_pandas()
    assert SHIPPED.stat().st_size < 1e6
    assert len(table) == 10_000
    assert (table.mag_u == 99).sum() == 12
    assert table[["mag_J", "mag_H", "mag_K"]].isna().sum().tolist() == [1, 1, 1]
    assert not (table.filter(like="err_") <= 0).any(axis=None)
    # The median r-band flux of the source file is 192 nanomaggies, under 0.07 mag of dust.
    assert table.mag_r.median() == pytest.approx(22.5 - 2.5 * np.log10(192) - 0.07, abs=0.03)
