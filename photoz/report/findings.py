"""The explanations in a few sentences, none of which claims more than the errors allow."""

import math
from collections.abc import Iterator, Mapping, Sequence

from photoz.explain import METHODS, Explanations, rank_agreement
from photoz.explain.estimates import Ranking

CLEAR = 2  # standard errors
TOP = 3
NAMED = 4  # in one sentence


def sentences(found: Mapping[str, Explanations], pair: Mapping[str, Explanations], named: bool) -> Iterator[str]:
    """`found` is by run name, best first. `pair` is the best trees and the best network, if there are both."""
    name, best = next(iter(found.items()))
    bands = best.ranking("band")
    yield f"{name if named else 'The model'} relies most on {_leaders(bands['shapley'])}, by band Shapley values."
    if needed := {band: rise for band, rise in bands["permutation"].items() if rise[0] > CLEAR * rise[1]}:
        band = max(needed, key=needed.__getitem__)
        yield "The hardest band to replace is {}: without it the RMSE would rise by {:.4f} ± {:.4f}.".format(
            band, *needed[band]
        )
    else:
        yield "Losing any one band would not clearly raise the RMSE."
    yield _faithfulness(best)
    row = max(best.zero_points, key=lambda row: abs(row["shift"]))
    shift = f"{row['shift']:+.5f} ± {row['error']:.5f}"
    yield f"The zero point that matters most is that of {row['name']}: +0.01 mag moves the mean photo-z by {shift}."
    if len(pair) == 2:
        yield _trees_against_network(pair)


def listed(names: Sequence[str]) -> str:
    if len(names) > NAMED:
        names = [*names[: NAMED - 1], f"{len(names) - NAMED + 1} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _leaders(ranking: Ranking) -> str:
    return listed(sorted(ranking, key=ranking.__getitem__, reverse=True)[:TOP])


def _trees_against_network(pair: Mapping[str, Explanations]) -> str:
    (trees, by_trees), (network, by_network) = ((name, own.ranking("band")) for name, own in pair.items())
    method = "tree_shap" if "tree_shap" in by_trees else "gain"
    first, second = by_trees[method], by_network["integrated_gradients"]
    agreement = rank_agreement({"trees": first, "network": second})[0, 1]
    return (
        f"{METHODS[method][0]} puts {_leaders(first)} first for {trees}, and Captum's integrated gradients put "
        f"{_leaders(second)} first for {network}"
        + (f"; over all bands their ranks correlate at {agreement:.2f}." if math.isfinite(agreement) else ".")
    )


def _faithfulness(found: Explanations) -> str:
    areas = {row["method"]: (row["area"], row["area_error"]) for row in found.deletion if row["method"] in METHODS}
    best = found.most_faithful()
    area, error = areas.pop(best)
    if area <= CLEAR * error:
        return "Hiding bands in any method's order does not clearly raise the error faster than a random order."
    close = [METHODS[method][0] for method, (other, _) in areas.items() if area - other <= error]
    ties = f" (within one standard error: {', '.join(close)})" if close else ""
    return f"The most faithful ranking of its bands is {METHODS[best][0]}{ties}."
