"""Choosing a model's settings. Knows candidates, rounds and scores, and nothing of galaxies or models."""

from photoz.search.journal import Journal, Trial
from photoz.search.rounds import compete
from photoz.search.settings import Search
from photoz.search.space import draw_candidates

__all__ = ["Journal", "Search", "Trial", "compete", "draw_candidates"]
