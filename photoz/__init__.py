"""Calibrated, interpretable photometric redshifts."""

from typing import TYPE_CHECKING, Any

from photoz.errors import PhotozError

if TYPE_CHECKING:
    from photoz.estimator import PhotoZ, load, sample

__all__ = ["PhotoZ", "PhotozError", "load", "sample"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Deferred, so that `photoz --help` does not wait for the scientific stack.
    if name in __all__:
        from photoz import estimator

        return getattr(estimator, name)
    raise AttributeError(f"module 'photoz' has no attribute {name!r}")
