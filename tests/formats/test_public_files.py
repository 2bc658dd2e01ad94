"""Public catalogs as their authors saved them, against the reading of another library."""

import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.io import fits

from photoz.formats import numbers, open_table

pytestmark = pytest.mark.skipif("PHOTOZ_DATA" not in os.environ, reason="PHOTOZ_DATA does not name the data folder")


def hdf5_column(path):
    with h5py.File(path) as file:
        return file["photometry/mag_u_lsst"][:]


FILES = {
    "gst_tests_small.fits": (10_000, "MODELFLUX.3", lambda path: fits.getdata(path)["MODELFLUX"][:, 3]),
    "sdss.ugriz.valid": (1000, "col11", lambda path: np.loadtxt(path, usecols=10)),
    "boss_dr10_eval0.csv": (2000, "Z", lambda path: np.loadtxt(path, delimiter=",", usecols=10)),
    "boss_dr10_eval0_noZ.csv": (2000, "MAGERR_Z", lambda path: np.loadtxt(path, delimiter=",", usecols=9)),
    "boss_dr10_0.fits.gz": (4999, "MAG_R", lambda path: fits.getdata(path)["MAG_R"]),
    "des_validation.pq": (21_873, "mag_y_lsst", lambda path: pd.read_parquet(path)["mag_y_lsst"]),
    "des_validation.GAMA": (1500, "z", lambda path: np.loadtxt(path, usecols=4)),
    "test_dc2_training_9816.hdf5": (10_225, "mag_u_lsst", hdf5_column),
    "hdfn_fs99_eazy.cat": (1067, "z_spec", lambda path: np.loadtxt(path, usecols=15)),
    "Skyserver_SQL2_27_2018 6_51_39 PM.csv": (
        10_000,
        "redshift",
        lambda path: np.loadtxt(path, delimiter=",", skiprows=1, usecols=14),
    ),
    "2mpz_positions.parquet": (502_928, "DEC", lambda path: pd.read_parquet(path)["DEC"]),
}


@pytest.mark.parametrize("name", FILES)
def test_opens_without_options(name):
    rows, column, reference = FILES[name]
    path = Path(os.environ["PHOTOZ_DATA"], "catalogs", name)
    table = open_table(path).read()
    assert table.num_rows == rows
    np.testing.assert_array_equal(numbers(table, column, name), reference(path))
    assert pa.concat_tables(open_table(path).chunks(None, 777)).equals(table)
