"""Weights & Biases."""

from photoz.tracking.tracker import Tracker, Tracking, track

__all__ = ["Tracker", "Tracking", "track"]
