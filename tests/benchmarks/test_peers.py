import sys

import numpy as np
import pytest
from scipy import stats

import photoz
from benchmarks import peers, tables
from benchmarks.grid_scores import grid_scores
from photoz.metrics import pdf_metrics
from photoz.pdf import LEVELS, RedshiftPDF


def test_the_grid_scorer_agrees_with_the_closed_forms():
    rng, grid = np.random.default_rng(0), np.linspace(0, 2, 1001)
    centers = rng.uniform(0.5, 1.5, 1000)
    pdf = RedshiftPDF.from_quantiles(stats.norm(centers[:, None], 0.05).ppf(LEVELS.clip(1e-6, 1 - 1e-6)))
    z = centers + 0.06 * rng.normal(size=1000)
    exact, found = pdf_metrics(pdf, z), grid_scores(pdf.density(grid), grid, z, centers)
    for name in "cde_loss", "crps", "pit_ks", "coverage_68", "coverage_95":
        assert found[name] == pytest.approx(exact[name], rel=0.01)


def test_splicing_changes_only_what_lies_between_its_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- a -->\nold\n<!-- /a -->\nAfter\n")
    tables.splice("a", tables.markdown_table([{"x": 1}]), page)
    assert page.read_text() == "Before\n<!-- a -->\n| x |\n| --- |\n| 1 |\n<!-- /a -->\nAfter\n"


def test_a_run_fills_the_page_and_is_repeated_only_for_new_data(tmp_path, monkeypatch):
    galaxies, page = photoz.sample(), tmp_path / "page.md"
    options = ["--models", "knn", "--peers", "--results", str(tmp_path / "results"), "--page", str(page)]
    monkeypatch.setattr(sys, "argv", ["peers.py", str(tmp_path), *options])
    galaxies[:500].to_parquet(tmp_path / "small_train.parquet")
    galaxies[500:700].to_parquet(tmp_path / "small_test.parquet")
    peers.main()
    first = page.read_text()
    assert "| small | photoz `knn` | -" in first
    assert "CPU s" not in first  # times are published only when asked for

    monkeypatch.setattr(peers, "measure", lambda *_: None)
    peers.main()
    assert page.read_text() == first
    galaxies[700:900].to_parquet(tmp_path / "small_test.parquet")
    with pytest.raises(SystemExit, match="Failed.*knn on small"):
        peers.main()
