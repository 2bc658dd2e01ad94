"""Scores of point estimates and PDFs against spectroscopic redshifts. docs/metrics.md defines each one."""

from photoz.metrics.bins import binned
from photoz.metrics.bootstrap import intervals, paired_intervals
from photoz.metrics.density import cde_losses, crps, pdf_metrics
from photoz.metrics.point import point_metrics

__all__ = ["binned", "cde_losses", "crps", "intervals", "paired_intervals", "pdf_metrics", "point_metrics"]
