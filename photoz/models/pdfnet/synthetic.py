"""Synthetic galaxies, on which a student can watch the ensemble between and around the real ones."""

import numpy as np

POOL_ROWS = 1000  # neighbors are sought among this many random rows, so the cost is linear and the steps vary
STEP = 0.5  # standard deviation of a step, as a share of the way to the neighbor
NEIGHBORS = 2


def synthetic_galaxies(X: np.ndarray, bounded: np.ndarray, origins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(len(origins), features): those real rows, each moved a random way toward or away from NEIGHBORS similar rows.

    Distances are those of `bounded`, the standardised X. Steps along differences of real rows keep the exact relations
    between colors and magnitudes. A column with two values, such as a missing-band mark, is left as it is.
    """
    moving = ((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)
    made = X[origins].astype(np.float32)
    for start in range(0, len(origins), POOL_ROWS // 4):
        rows = origins[start : start + POOL_ROWS // 4]
        for _ in range(NEIGHBORS):
            pool = rng.choice(len(X), min(POOL_ROWS, len(X) // 4 + 1), replace=False)
            others = bounded[pool]
            closeness = bounded[rows] @ others.T
            closeness -= 0.5 * np.einsum("ij,ij->i", others, others)
            nearest = pool[closeness.argmax(axis=1)]
            itself = np.flatnonzero(nearest == rows)
            nearest[itself] = pool[np.where(pool == rows[itself, None], -np.inf, closeness[itself]).argmax(axis=1)]
            made[start : start + len(rows)] += rng.normal(0, STEP, (len(rows), 1)) * moving * (X[nearest] - X[rows])
    return made
