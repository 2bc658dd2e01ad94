"""Where the training galaxies lie in color and magnitude, and how that differs from the galaxies to be estimated."""

from photoz.support.flags import flag_galaxies
from photoz.support.region import Support

__all__ = ["Support", "flag_galaxies"]
