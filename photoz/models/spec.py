"""A model's YAML file as a value: the unfitted regressor, and how photoz should treat it."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from photoz.configs import check_keys, check_whole, read_option
from photoz.errors import PhotozError
from photoz.galaxies import FOLDS

INPUTS = ("features", "magnitudes", "photometry")
RESERVED = ("name", "space", "folds", "max_rows", "inputs")


@dataclass(frozen=True)
class ModelSpec:
    """
    prototype  a scikit-learn regressor, cloned for each fit
    space      the values that a search may give each parameter
    folds      the most hold-out fits to spend on calibration
    max_rows   fit to a random subsample of at most this many rows
    inputs     which matrix it is given; see `Features.inputs`
    """

    prototype: Any
    name: str
    space: dict[str, Any] = field(default_factory=dict)
    folds: int = 5
    max_rows: int | None = None
    inputs: str = "features"

    def __post_init__(self) -> None:
        if not all(hasattr(self.prototype, method) for method in ("fit", "predict", "get_params")):
            raise PhotozError(
                f"Model {self.name!r} is no scikit-learn regressor: it needs fit, predict and get_params."
            )
        if self.inputs not in INPUTS:
            raise PhotozError(f"model.inputs is {self.inputs!r}. Choose from: {', '.join(INPUTS)}.")
        check_whole("model.folds", self.folds, 1, FOLDS)
        check_whole("model.max_rows", self.max_rows, 1, optional=True)
        check_keys(self.space, list(self.prototype.get_params()), "model.space.")

    @classmethod
    def of(cls, model: Any) -> Self:
        """From a built-in model's name, the contents of a model's YAML file, or a regressor.

        A mapping with a `name` and no `_target_` changes some settings of that built-in model.
        """
        if isinstance(model, cls):
            return model
        if isinstance(model, str):
            model = {"name": model}
        if not isinstance(model, Mapping):
            return cls(model, type(model).__name__)
        settings = dict(model) if "_target_" in model else read_option("model", model.get("name", "")) | dict(model)
        reserved = {key: settings.pop(key) for key in RESERVED if key in settings}
        reserved.setdefault("name", settings["_target_"].rpartition(".")[2])
        return cls(_instantiate(settings), **reserved)

    def build(self, seed: int, **params: Any) -> Any:
        """A fresh regressor with every `random_state` in it, nested ones too, set to `seed`."""
        from sklearn.base import clone

        regressor = clone(self.prototype)
        seeds = {name: seed for name in regressor.get_params() if name.rpartition("__")[2] == "random_state"}
        return regressor.set_params(**seeds | params)


def _instantiate(settings: Any) -> Any:
    if isinstance(settings, list):
        return [_instantiate(item) for item in settings]
    if not (isinstance(settings, Mapping) and "_target_" in settings):
        return settings
    params = {key: _instantiate(value) for key, value in settings.items() if key != "_target_"}
    try:
        target = pkgutil.resolve_name(settings["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise PhotozError(f"Cannot import the model {settings['_target_']!r}: {error}. Check its _target_.") from None
    # A constructor that takes **kwargs would swallow a misspelt name, so only declared parameters pass.
    check_keys(params, _declared_parameters(target), "model.")
    return target(**params)


def _declared_parameters(target: Any) -> list[str]:
    names = []
    for owner in inspect.getmro(target) if inspect.isclass(target) else [target]:
        parameters = inspect.signature(owner).parameters.values()
        names += [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            break
    return names
