"""From cleaned photometry to the matrix that a model sees."""

from photoz.features.pipeline import Features, FeatureSet

__all__ = ["FeatureSet", "Features"]
