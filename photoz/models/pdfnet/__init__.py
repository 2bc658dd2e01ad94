"""An ensemble of mixture networks that is calibrated out of sample and then taught to one small network."""

from photoz.models.pdfnet.model import PDFNet

__all__ = ["PDFNet"]
