"""Weights & Biases: a run for each job, and a shared Report for a sweep."""

from photoz.tracking.tracker import Tracker, Tracking, track

__all__ = ["Tracker", "Tracking", "track"]
