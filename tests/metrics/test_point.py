import numpy as np
import pytest
from qp.metrics import point_estimate_metric_classes as rail
from sklearn.metrics import r2_score, root_mean_squared_error

from photoz import PhotozError
from photoz.metrics import binned, bootstrap, intervals, paired_intervals, point_metrics


def estimates(rows, seed=0, tails=3):
    rng = np.random.default_rng(seed)
    z = rng.uniform(0, 2, rows)
    return z + (1 + z) * (0.01 + 0.04 * rng.standard_t(tails, rows)), z


def test_point_metrics_agree_with_rail_and_scikit_learn():
    z_phot, z = estimates(3000)
    expected = {
        "bias": rail.PointBias().evaluate(z_phot, z),
        "nmad": rail.PointSigmaMAD().evaluate(z_phot, z),
        "sigma_iqr": rail.PointSigmaIQR().evaluate(z_phot, z),
        "outliers_3sigma_iqr": rail.PointOutlierRate().evaluate(z_phot, z),
        "rmse": root_mean_squared_error(z, z_phot),
        "r2": r2_score(z, z_phot),
    }
    scores = point_metrics(z_phot, z)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_outliers_are_counted_by_their_definitions():
    scores = point_metrics([0.16, 1.29, 3.55, 0.4], [0, 1, 3, 1])
    assert (scores["outliers_015"], scores["outliers_dz_05"]) == (0.5, 0.5)
    assert point_metrics([3.55], [3])["outliers_015"] == 0


def test_whole_weights_act_as_repeated_rows():
    z_phot, z = estimates(2001)
    weight = np.where(z_phot > z, 3, np.arange(2001) % 2)
    repeated = point_metrics(z_phot.repeat(weight), z.repeat(weight))
    assert point_metrics(z_phot, z, weight) == pytest.approx(repeated, rel=2e-3)


@pytest.mark.parametrize(
    ("z_phot", "weight", "message"),
    [([[1], [2]], None, "shape"), ([1], None, "shape"), ([1, np.nan], None, "NaN"), ([1, 2], [0, 0], "all zero")],
)
def test_input_that_would_give_a_wrong_score_is_refused(z_phot, weight, message):
    with pytest.raises(PhotozError, match=message):
        point_metrics(z_phot, [1, 2], weight)


@pytest.mark.parametrize("rows", [2001, 8 * bootstrap.MAX_DRAWS])
def test_intervals_have_the_width_that_theory_gives(rows):
    z_phot, z = estimates(rows, tails=1e6)
    found, scores = intervals(z_phot, z, seed=0), point_metrics(z_phot, z)
    errors = {"bias": 1.2533 * 0.04, "nmad": 1.1664 * 0.04, "rmse": np.std((z_phot - z) ** 2) / (2 * scores["rmse"])}
    for name, error in errors.items():
        low, high = found[name]
        assert low < scores[name] < high
        assert high - low == pytest.approx(2 * 1.96 * error / np.sqrt(rows), rel=0.25)


def test_pairing_resolves_a_difference_that_separate_intervals_hide():
    a, z = estimates(1000)
    b = z + 1.01 * (a - z)
    difference, low, high = paired_intervals(a, b, z, seed=0)["nmad"]
    assert difference == pytest.approx(point_metrics(a, z)["nmad"] - point_metrics(b, z)["nmad"])
    assert low < difference < high < 0
    assert intervals(a, z, seed=0)["nmad"][1] > intervals(b, z, seed=0)["nmad"][0]


def test_bins_have_equal_counts_and_their_own_scores():
    by = np.append(np.arange(100.0)[::-1], np.nan)
    table = binned(by, np.nan_to_num(by // 20), np.zeros(101))
    assert [(row["low"], row["high"], row["count"], row["bias"]) for row in table] == [
        (20 * k, 20 * k + 19, 20, k) for k in range(5)
    ]


def test_equal_values_share_a_bin():
    assert [row["count"] for row in binned([1] * 9 + [2], np.ones(10), np.ones(10))] == [9, 1]


@pytest.mark.parametrize("outliers", [0, 3, 600])
def test_the_outliers_interval_is_scipys_exact_one(outliers):
    from scipy.stats import binomtest

    found = intervals(0.1 + (np.arange(600) < outliers), np.full(600, 0.1))["outliers_015"]
    assert found == pytest.approx(tuple(binomtest(outliers, 600).proportion_ci()))
