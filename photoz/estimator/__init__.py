"""PhotoZ: raw columns in, redshifts out."""

from photoz.estimator.api import PhotoZ, load, sample

__all__ = ["PhotoZ", "load", "sample"]
