"""LightGBM's trees evaluated for many rows at once with vector instructions, to the last bit of its own results.

LightGBM grows a tree by splitting one leaf at a time: split i leaves the left rows in that leaf, and moves the right
ones to a new leaf i + 1. Replaying the splits for a block of rows takes no branch and no scattered load.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

BLOCK_ROWS = 256
MAX_LEAVES = 512  # every row meets every split, so in larger trees walking down is faster
ZERO = np.float32(1e-35)  # LightGBM takes anything smaller for 0


@dataclass(frozen=True)
class Forest:
    """Tree t has the splits from `starts[t]` to `starts[t + 1]`, and its leaves' `values` from `starts[t] + t` on."""

    starts: np.ndarray
    split_leaves: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, booster: Any) -> Self:
        """From a booster of plain regression trees on numbers."""
        trees = booster.dump_model()["tree_info"]
        starts = np.cumsum([0] + [tree["num_leaves"] - 1 for tree in trees])
        split_leaves, features = np.zeros((2, starts[-1]), np.int32)
        exact, values = np.zeros(starts[-1]), np.zeros(starts[-1] + len(trees))

        def visit(node: dict[str, Any], tree: int) -> int:
            """Returns the leaf that the node was before it was split."""
            if "split_index" not in node:
                values[starts[tree] + tree + node.get("leaf_index", 0)] = node["leaf_value"]
                return node.get("leaf_index", 0)
            at = starts[tree] + node["split_index"]
            features[at], exact[at] = node["split_feature"], node["threshold"]
            visit(node["right_child"], tree)
            split_leaves[at] = visit(node["left_child"], tree)
            return split_leaves[at]

        for number, tree in enumerate(trees):
            visit(tree["tree_structure"], number)
        # A float32 exceeds a threshold just when it exceeds the largest float32 that does not.
        near = exact.clip(np.finfo(np.float32).min, np.finfo(np.float32).max).astype(np.float32)
        return cls(starts, split_leaves, features, np.where(near > exact, np.nextafter(near, -np.inf), near), values)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(n,) float64 from (n, features) finite float32."""
        columns = np.ascontiguousarray(np.where(np.abs(X) <= ZERO, np.float32(0), X).T)
        return _compiled()(columns, self.starts, self.split_leaves, self.features, self.thresholds, self.values)


@cache
def _compiled() -> Callable[..., np.ndarray]:
    import numba

    return numba.njit(_replay, nogil=True)


def _replay(
    columns: np.ndarray,
    starts: np.ndarray,
    split_leaves: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    width, rows = columns.shape
    sums = np.empty(rows)
    block = np.zeros((width, BLOCK_ROWS), np.float32)
    leaves, total = np.empty(BLOCK_ROWS, np.int32), np.empty(BLOCK_ROWS)
    for first in range(0, rows, BLOCK_ROWS):
        count = min(BLOCK_ROWS, rows - first)
        for feature in range(width):
            for row in range(count):
                block[feature, row] = columns[feature, first + row]
        total[:] = 0
        for tree in range(len(starts) - 1):
            leaves[:] = 0
            for split in range(starts[tree], starts[tree + 1]):
                tested, threshold = np.uint32(features[split]), thresholds[split]
                old, new = split_leaves[split], np.int32(split - starts[tree] + 1)
                for row in range(BLOCK_ROWS):
                    moves = (leaves[row] == old) & (block[tested, row] > threshold)
                    leaves[row] = max(leaves[row], np.int32(new * moves))
            offset = np.uint64(starts[tree] + tree)
            for row in range(BLOCK_ROWS):
                total[row] += values[offset + np.uint32(leaves[row])]
        for row in range(count):
            sums[first + row] = total[row]
    return sums
