"""Why a model gives the redshifts that it does: over a test set, and for one galaxy."""

from photoz.explain.agreement import rank_agreement
from photoz.explain.model import explain_model
from photoz.explain.results import METHODS, Explanations, read_explanations

__all__ = ["METHODS", "Explanations", "explain_model", "rank_agreement", "read_explanations"]
