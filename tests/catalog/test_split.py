import healpy
import numpy as np
import pytest

from photoz.catalog.split import assign_folds, find_objects, pick_test_rows, shared_objects, sky_pixels
from photoz.errors import PhotozError
from photoz.galaxies import Galaxies


def scattered(rows, seed=0):
    rng = np.random.default_rng(seed)
    mags = rng.normal(19, 1, (rows, 4)).astype(np.float32)
    return Galaxies(mags, np.zeros(mags.shape, "i1"), ra=rng.uniform(0, 360, rows), dec=rng.uniform(-80, 80, rows))


def test_objects_are_linked_by_photometry_or_position():
    galaxies = scattered(8)
    galaxies.mags[0, 1] = np.nan
    galaxies.mags[3] = galaxies.mags[0]
    galaxies.ra[[3, 5]], galaxies.dec[[3, 5]] = [359.99995, 0.00005], 10  # 0.35 arcsec apart, across RA = 0
    galaxies.ra[[1, 2]], galaxies.dec[[1, 2]] = 20, [0, 3 / 3600]
    galaxies.ra[[6, 7]] = np.nan
    assert find_objects(galaxies).tolist() == [0, 1, 2, 0, 4, 0, 6, 7]
    assert shared_objects(galaxies.take(slice(3, None)), galaxies.take(slice(3))).tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_no_object_is_on_both_sides(seed):
    source = np.random.default_rng(seed).integers(600, size=1500)
    objects = find_objects(scattered(600).take(source))
    test, folds = pick_test_rows(objects, 0.2, seed), assign_folds(objects, seed)
    assert not set(source[test]) & set(source[~test])
    assert len(set(zip(source, folds, strict=True))) == len(set(source))
    assert abs(test.sum() - 300) <= 5 and (abs(np.bincount(folds) - 300) <= 10).all()
    assert (test != pick_test_rows(objects, 0.2, seed + 1)).any()


def test_large_catalogues_keep_most_rows_out_of_every_fold():
    assert np.bincount(assign_folds(np.arange(400_000), 0) + 1).tolist() == [150_000] + [50_000] * 5


def test_split_by_sky_pixel():
    galaxies = scattered(3000)
    test = pick_test_rows(sky_pixels(galaxies, find_objects(galaxies), 4), 0.2, 0)
    pixels = healpy.ang2pix(4, galaxies.ra, galaxies.dec, lonlat=True)
    assert not set(pixels[test]) & set(pixels[~test]) and 550 < test.sum() < 650


def test_placeholder_positions_are_refused():
    galaxies = scattered(500)
    galaxies.ra[:], galaxies.dec[:] = 0, 0
    with pytest.raises(PhotozError, match="500 of the 500 rows have the same"):
        pick_test_rows(find_objects(galaxies), 0.2, 0)
