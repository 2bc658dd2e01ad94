"""From a table and what its columns mean to cleaned galaxies."""

from photoz.catalog.catalog import Catalog, Selection
from photoz.catalog.opening import open_catalogs, open_target
from photoz.catalog.sky import Footprint

__all__ = ["Catalog", "Footprint", "Selection", "open_catalogs", "open_target"]
