"""From catalogues to training and test rows that share no object."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from photoz.catalog import Catalog, Footprint
from photoz.catalog.labels import valid_weights
from photoz.catalog.split import Split, find_objects, pick_test_rows, shared_objects, sky_pixels
from photoz.errors import PhotozError
from photoz.estimator.fitting import MIN_ROWS, require_rows
from photoz.galaxies import Galaxies
from photoz.runs.rows import fingerprint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SplitRows:
    """`groups` (one for each training row) names the rows that belong in one fold."""

    training: Galaxies
    test: Galaxies
    groups: np.ndarray
    counts: dict[str, int]
    fingerprints: dict[str, str]
    footprint: Footprint | None = None


def split_catalog(catalog: Catalog, test_catalog: Catalog | None, split: Split, seed: int) -> SplitRows:
    """Hold out a seeded share of the objects or, given a test catalogue, drop its objects from the training rows."""
    galaxies, counts = catalog.labeled(any_weight=True)
    if len(galaxies) < MIN_ROWS:
        report_dropped(catalog, counts)
        require_rows(len(galaxies))
    groups = find_objects(galaxies)
    counts["repeats_of_an_object"] = int(np.sum(groups != np.arange(len(groups))))
    if split.nside:
        groups = sky_pixels(galaxies, groups, split.nside)
    if test_catalog is None:
        held = pick_test_rows(groups, split.test_share, seed)
        test = replace(galaxies.take(held), weight=None)
    else:
        test, test_counts = test_catalog.labeled()
        report_dropped(test_catalog, test_counts)
        held = shared_objects(galaxies, test)
        counts |= {f"test_file.{key}": value for key, value in test_counts.items()}
        counts["also_in_test_file"] = int(held.sum())
        if np.sum(~held) < MIN_ROWS:
            raise PhotozError(
                f"{held.sum():,} of the {len(held):,} rows of catalog.path are also in catalog.test_path, which "
                "leaves too few to train on. Give a test file of other galaxies, or unset catalog.test_path."
            )
        if held.any():
            log.info("Left out %s training rows whose objects are also in the test file", f"{held.sum():,}")
    # Weights are for training alone, so they play no part in which rows test.
    kept = ~held if galaxies.weight is None else ~held & valid_weights(galaxies.weight)
    if unweighted := int(np.sum(~held & ~kept)):
        counts |= {"dropped_invalid_weight": unweighted, "rows_kept": counts["rows_kept"] - unweighted}
    report_dropped(catalog, counts)
    training = galaxies.take(kept)
    require_rows(len(training))
    if len(test) < 2:
        raise PhotozError(f"There are {len(test)} test rows, too few to score. Add rows, or raise split.test_share.")
    prints = {"data": fingerprint(galaxies.mags, galaxies.z), "split": fingerprint(held)}
    prints["test_rows"] = fingerprint(test.z)  # redshifts name the galaxies, whichever bands a run reads
    counts |= {"training": len(training), "test": len(test)}
    return SplitRows(training, test, groups[kept], counts, prints, catalog.selection.footprint)


def report_dropped(catalog: Catalog, counts: dict[str, int]) -> None:
    dropped = [(key.removeprefix("dropped_"), count) for key, count in counts.items() if key.startswith("dropped_")]
    if dropped:
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in dropped)
        log.info(
            "%s: kept %s of %s rows; dropped %s",
            catalog.name,
            f"{counts['rows_kept']:,}",
            f"{counts['rows_read']:,}",
            reasons,
        )
