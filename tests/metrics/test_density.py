import numpy as np
import pytest
import qp
from qp.metrics.concrete_metric_classes import CDELossMetric
from scipy import stats

from photoz.metrics import binned, cde_losses, crps, pdf_metrics
from photoz.pdf import LEVELS, RedshiftPDF

SIGMA = 0.05


def gaussians(rows, claimed=SIGMA):
    rng = np.random.default_rng(0)
    centers = rng.uniform(0.5, 1.5, rows)
    shape = claimed * stats.norm.ppf(LEVELS.clip(1e-6, 1 - 1e-6))
    return RedshiftPDF.from_quantiles(centers[:, None] + shape), centers + SIGMA * rng.normal(size=rows), centers


def test_uniform_pdfs_score_their_closed_forms_inside_and_beyond_the_support():
    pdf, z = RedshiftPDF.from_quantiles(np.tile(1 + 2 * LEVELS, (4, 1))), np.array([2, 1.5, 0, 7])
    np.testing.assert_allclose(cde_losses(pdf, z), [-0.5, -0.5, 0.5, 0.5], rtol=1e-4)
    np.testing.assert_allclose(crps(pdf, z), [1 / 6, 7 / 24, 1 + 2 / 3, 4 + 2 / 3], rtol=1e-5)
    scores = pdf_metrics(pdf, z)
    assert (scores["beyond_support"], scores["pit_outliers"], scores["coverage_68"]) == (2, 0.5, 0.5)


@pytest.mark.parametrize("claimed", [SIGMA, SIGMA / 2])
def test_gaussians_score_their_expectations(claimed):
    scores, total = pdf_metrics(*gaussians(50_000, claimed)[:2]), np.hypot(SIGMA, claimed)
    expected = {
        "cde_loss": 1 / (2 * np.sqrt(np.pi) * claimed) - 2 / (np.sqrt(2 * np.pi) * total),
        "crps": np.sqrt(2 / np.pi) * total - claimed / np.sqrt(np.pi),
        "coverage_68": 2 * stats.norm.cdf(stats.norm.ppf(0.84) * claimed / SIGMA) - 1,
        "coverage_95": 2 * stats.norm.cdf(stats.norm.ppf(0.975) * claimed / SIGMA) - 1,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=0.02)


def test_pit_statistics_agree_with_scipy():
    pdf, z, _ = gaussians(500, 0.04)
    scores = pdf_metrics(pdf, z)
    assert scores["pit_ks"] == pytest.approx(stats.kstest(pdf.cdf_at(z), "uniform").statistic)
    assert scores["pit_cvm"] == pytest.approx(stats.cramervonmises(pdf.cdf_at(z), "uniform").statistic)


def test_the_cde_loss_and_pit_agree_with_qp():
    pdf, z, centers = gaussians(1000)
    ensemble = qp.Ensemble(qp.stats.norm, data={"loc": centers[:, None], "scale": np.full((1000, 1), SIGMA)})
    theirs = CDELossMetric(eval_grid=np.linspace(0, 2, 2001)).evaluate(ensemble, z)
    assert pdf_metrics(pdf, z)["cde_loss"] == pytest.approx(theirs, rel=0.01)
    np.testing.assert_allclose(pdf.cdf_at(z), ensemble.cdf(z[:, None]).ravel(), atol=2e-3)


def test_whole_weights_act_as_repeated_rows():
    pdf, z, _ = gaussians(300, 0.02)
    weight = np.arange(300) % 3
    rows = np.arange(300).repeat(weight)
    weighted, repeated = pdf_metrics(pdf, z, weight), pdf_metrics(pdf[rows], z[rows])
    assert weighted.pop("pit_cvm") * (weight @ weight) == pytest.approx(repeated.pop("pit_cvm") * weight.sum())
    del weighted["beyond_support"], repeated["beyond_support"]
    assert weighted == pytest.approx(repeated)


def test_bins_find_where_coverage_fails():
    pdf, z, centers = gaussians(4000)
    near, far = binned(centers, centers, np.where(centers > np.median(centers), z + 1, z), pdf, bins=2)
    assert (near["coverage_68"], far["coverage_68"]) == pytest.approx((0.68, 0), abs=0.03)
