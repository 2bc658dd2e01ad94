"""`photoz explore`, and the numbers behind its figures."""

import healpy
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from scipy.stats import gaussian_kde, pearsonr
from sklearn.decomposition import PCA

from photoz.catalog import Catalog
from photoz.catalog.sky import Footprint
from photoz.formats import open_table
from photoz.galaxies import Galaxies, State
from photoz.plots.exploration import enclosing_levels, kde
from photoz.plots.sky import surface_density
from photoz.schema import Schema
from photoz.workflows.explore import FIGURES, Sampling, catalog_figures, measured_features, pearson

RNG = np.random.default_rng(0)
QUICK = Sampling(sample_rows=300, umap_rows=0, seed=0)


@pytest.fixture
def explore(cli, sdss, tmp_path):
    def run(*overrides, table=sdss):
        table.to_parquet(tmp_path / "rows.parquet")
        return cli("explore", f"catalog.path={tmp_path}/rows.parquet", f"output={tmp_path}", "umap_rows=0", *overrides)

    return run


@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_kde_is_scipys(dimensions):
    points = np.column_stack([RNG.gamma(4, size=2000), RNG.normal(5, 0.1, 2000)])[:, :dimensions]
    grids, density = kde(points)
    where = np.meshgrid(*(grid[::10] for grid in grids), indexing="ij")
    expected = gaussian_kde(points.T)(np.reshape(where, (dimensions, -1)))
    found = density[(slice(None, None, 10),) * dimensions].ravel()
    np.testing.assert_allclose(found, expected, atol=0.02 * expected.max())


def test_contours_of_a_gaussian_lie_at_one_minus_the_share_of_its_peak():
    x = np.linspace(-6, 6, 400)
    levels = enclosing_levels(np.exp(-0.5 * (x**2 + x[:, None] ** 2)), [0.95, 0.5])
    np.testing.assert_allclose(levels, [0.05, 0.5], atol=0.005)


def test_pearson_is_scipys_and_zero_for_a_constant():
    a, b = RNG.normal(size=(50, 3)), RNG.normal(size=(50, 2))
    a[:, 2] = 1
    assert pearson(a, b)[1, 0] == pytest.approx(pearsonr(a[:, 1], b[:, 0]).statistic)
    assert pearson(a, b)[2].tolist() == [0, 0]


def test_the_density_map_holds_every_galaxy():
    density = surface_density(RNG.uniform(0, 360, 5000), RNG.uniform(-90, 90, 5000))
    assert density.mean() * 41_252.96 == pytest.approx(5000)


def test_limits_and_gaps_are_not_drawn():
    mags = np.array([[20, 19, 17], [21, 19, 18]], np.float32)
    state = np.array([[0, 0, 0], [State.NEGATIVE, 0, 0]], np.int8)
    columns, colors = measured_features(Galaxies(mags, state), ("g", "r", "i"))
    assert colors == ["g-r (mag)", "r-i (mag)"]
    found = [columns[name] for name in [*colors, "color_excess (mag)"]]
    np.testing.assert_array_equal(found, [[1, np.nan], [2, 1], [-1, np.nan]])


def test_galaxies_and_an_equatorial_mask_are_drawn_in_galactic_coordinates(sdss, columns):
    def center(image):
        rows, across = np.nonzero(~image.get_array().mask)
        height, width = image.get_array().shape
        return 4 * (across.mean() + 0.5) / width - 2, 2 * (rows.mean() + 0.5) / height - 1

    seen, hidden = (SkyCoord(lon, 0, unit="deg", frame="galactic").icrs for lon in (90, 315))
    pixels = np.ones(12 * 64**2, bool)
    pixels[healpy.query_disc(64, healpy.ang2vec(hidden.ra.deg, hidden.dec.deg, lonlat=True), 0.1)] = False
    schema = Schema(**columns, ra="ra", dec="dec", angle_unit="deg")
    galaxies = Catalog(open_table(sdss.assign(ra=seen.ra.deg, dec=seen.dec.deg)), schema).labeled()[0]
    _, figure = next(catalog_figures(galaxies, schema, Footprint(pixels, "equatorial"), "sample", QUICK))
    # Longitude grows to the left, as on the sky.
    np.testing.assert_allclose([center(image) for image in figure.axes[0].images], [[-1, 0], [0.5, 0]], atol=0.02)


def test_the_embedding_is_the_pca_of_a_seeded_sample(sdss, columns):
    schema = Schema(**columns)
    galaxies = Catalog(open_table(sdss), schema).labeled()[0]
    figures = [dict(catalog_figures(galaxies, schema, None, "sample", QUICK)) for _ in range(2)]
    assert "sky" not in figures[0]
    first, second = (drawn["embeddings"].axes[0].collections[0] for drawn in figures)
    points = np.asarray(first.get_offsets())
    assert points.shape == (300, 2) and np.array_equal(points, second.get_offsets())
    np.testing.assert_allclose(abs(PCA().fit(points).components_), np.eye(2), atol=1e-4)
    assert abs(pearsonr(points[:, 0], first.get_array()).statistic) > 0.5


def test_the_command_writes_every_figure_and_replaces_none_unasked(explore, tmp_path):
    assert explore().code == 0
    for suffix in ("png", "pdf"):
        assert sorted(path.stem for path in tmp_path.glob(f"*.{suffix}")) == sorted(FIGURES)
    explore().fails_with("already exists", "overwrite=true")


def test_two_bands_that_are_never_measured_together_are_drawn(explore, sdss, tmp_path):
    table = sdss.assign(mag_g=sdss.mag_g.where(sdss.index < 500), mag_r=sdss.mag_r.where(sdss.index >= 500))
    cleared = [f"catalog.{key}=[]" for key in ("errors", "bands", "filters", "ab_offsets")]
    done = explore("catalog.mags=[mag_g,mag_r]", *cleared, "catalog.ra=null", "catalog.dec=null", table=table)
    assert done.code == 0 and "No sky map" in done.err and (tmp_path / "embeddings.png").is_file()


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("umap_rows=3", "umap_rows is 3"),
        ("sample_rows=many", "sample_rows is 'many'"),
        ("catalog.redshift=null", "need redshifts"),
        ("catalog.cuts=['mag_r < 14']", "usable rows"),
    ],
)
def test_bad_input_is_named(explore, override, words):
    explore(override).fails_with(words)
