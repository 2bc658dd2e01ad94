import healpy
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from photoz.catalog import Catalog, Footprint
from photoz.catalog.opening import read_selection
from photoz.catalog.sky import galactic
from photoz.errors import PhotozError
from photoz.formats import open_table
from photoz.schema import Schema

rng = np.random.default_rng(0)
RA, DEC = rng.uniform(0, 360, 2000), np.degrees(np.arcsin(rng.uniform(-1, 1, 2000)))
GALACTIC = SkyCoord(RA, DEC, unit="deg").galactic


def labeled(ra, dec, selection=None, **keys):
    table = Table({"m": np.full(len(ra), 20.0), "z": np.full(len(ra), 0.1), "ra": ra, "dec": dec})
    return Catalog(open_table(table), Schema(mags=["m"], redshift="z", ra="ra", dec="dec", **keys), selection).labeled()


def test_galactic_coordinates_agree_with_astropy():
    assert SkyCoord(*galactic(RA, DEC), unit="deg", frame="galactic").separation(GALACTIC).arcsec.max() < 0.1


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize("frame", ["G", "C"])
def test_masks_in_either_ordering_and_frame(tmp_path, nest, frame):
    values = np.random.default_rng(1).choice([0, 1, healpy.UNSEEN], 12 * 8**2)
    healpy.write_map(tmp_path / "mask.fits", values, nest=nest, coord=frame, dtype=np.float64)
    angles = (GALACTIC.l.deg, GALACTIC.b.deg) if frame == "G" else (RA, DEC)
    unmasked = values[healpy.ang2pix(8, *angles, nest=nest, lonlat=True)] == 1
    kept = unmasked & (np.abs(GALACTIC.b.deg) > 20)
    selection = read_selection({"mask": tmp_path / "mask.fits", "min_abs_latitude_deg": 20})
    galaxies, counts = labeled(np.r_[RA, -999], np.r_[DEC, -999], selection)
    assert_array_equal(galaxies.ra, RA[kept])
    assert (counts["dropped_no_position"], counts["dropped_under_mask"]) == (1, (~unmasked).sum())
    assert counts["dropped_low_latitude"] == (unmasked & ~kept).sum()
    assert_array_equal(Footprint.restore(selection.footprint.export()).contains(RA, DEC), kept)


@pytest.mark.parametrize(
    ("stated", "declared", "message"),
    [(None, None, "does not state its frame"), ("C", "galactic", "one that is wrong"), ("E", None, "as 'E'")],
)
def test_a_frame_is_never_guessed(tmp_path, stated, declared, message):
    healpy.write_map(tmp_path / "mask.fits", np.ones(12), coord=stated, dtype=np.float64)
    with pytest.raises(PhotozError, match=message):
        read_selection({"mask": tmp_path / "mask.fits", "mask_frame": declared})


def test_a_file_that_is_no_mask_is_refused(tmp_path):
    Table({"a": np.ones(7)}).write(tmp_path / "table.fits")
    with pytest.raises(PhotozError, match="not a readable HEALPix map"):
        read_selection({"mask": tmp_path / "table.fits"})


def test_radians_are_declared_or_stated_but_never_taken_for_degrees():
    position = SkyCoord(RA, DEC, unit="deg")
    assert_allclose(labeled(position.ra.rad, position.dec.rad, angle_unit="rad")[0].dec, DEC)
    assert_allclose(labeled(position.ra.to("rad"), position.dec.to("rad"))[0].ra, RA)
    with pytest.raises(PhotozError, match="degrees or radians"):
        labeled(position.ra.rad, position.dec.rad)


@pytest.mark.parametrize(("ra", "dec", "unit"), [(DEC, RA, None), (RA, DEC, "rad")])
def test_swapped_columns_or_a_wrong_unit_are_refused(ra, dec, unit):
    with pytest.raises(PhotozError, match="not on the sky"):
        labeled(ra, dec, angle_unit=unit)
