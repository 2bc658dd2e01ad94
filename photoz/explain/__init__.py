"""Why a model gives the redshifts that it does: over a test set, and for one galaxy."""

from photoz.explain.agreement import rank_agreement
from photoz.explain.galaxy import GalaxyExplanation, explain_one
from photoz.explain.model import explain_model
from photoz.explain.results import METHODS, Explanations, read_explanations

__all__ = [
    "METHODS",
    "Explanations",
    "GalaxyExplanation",
    "explain_model",
    "explain_one",
    "rank_agreement",
    "read_explanations",
]
