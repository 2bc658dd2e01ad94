"""Where the training galaxies lie in color and magnitude, and how that differs from the galaxies to be estimated."""

from photoz.support.flags import flag_galaxies
from photoz.support.held_out import HeldOut
from photoz.support.region import Support

__all__ = ["HeldOut", "Support", "flag_galaxies"]
