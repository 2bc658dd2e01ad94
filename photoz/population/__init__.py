"""The redshift distributions of tomographic bins."""

from photoz.population.bins import equal_count_edges
from photoz.population.distribution import Distribution, distributions
from photoz.population.stack import Stack

__all__ = ["Distribution", "Stack", "distributions", "equal_count_edges"]
