"""ANNz (Collister & Lahav 2004): a committee of [bands:10:10:1] networks, trained by a quasi-Newton method."""

from typing import Self

import numpy as np

from photoz.models.arrays import ArrayRegressor, check_settings, relative_weights
from photoz.models.dense import blockwise
from photoz.models.whitening import fit_whitening, whiten
from photoz.progress import progress

_CHUNK_ROWS = 4096  # keeps the activations in the cache


class ANNz(ArrayRegressor):
    """The mean of `committee` networks with two layers of `hidden` tanh units, each from its own random start.

    L-BFGS minimizes sum((output - standardized z)^2) + weight_decay * sum(parameters^2).
    """

    saved = ("whitening_", "members_", "z_scale_", "z_range_")

    def __init__(
        self,
        committee: int = 5,
        hidden: int = 10,
        weight_decay: float = 0.3,
        max_iter: int = 500,
        random_state: int | None = None,
    ) -> None:
        self.committee = committee
        self.hidden = hidden
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        from scipy.optimize import minimize

        check_settings(self, counts=("committee", "hidden", "max_iter"), positive=("weight_decay",))
        self.whitening_ = fit_whitening(X)
        self.z_scale_, self.z_range_ = np.array([y.mean(), y.std() or 1.0]), np.array([y.min(), y.max()])
        target = ((y - self.z_scale_[0]) / self.z_scale_[1]).astype(np.float32)
        weight = relative_weights(sample_weight, len(y)).astype(np.float32)
        problem = (self._inputs(X), target, weight, self.hidden, self.weight_decay)

        size = sum(rows * columns for rows, columns in _shapes(self.whitening_.shape[1], self.hidden))
        self.members_ = np.random.default_rng(self.random_state).normal(0, 0.2, (self.committee, size))
        options = {"maxiter": self.max_iter, "maxcor": 30, "ftol": 0, "gtol": 1e-6}
        with progress("ANNz", self.committee, "networks") as advance:
            for member in self.members_:
                member[:] = minimize(loss_and_gradient, member, problem, "L-BFGS-B", jac=True, options=options).x
                advance()
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        networks = [_layers(member, self.whitening_.shape[1], self.hidden) for member in self.members_]

        def vote(rows: np.ndarray) -> np.ndarray:
            x = self._inputs(rows)
            return np.mean([_activations(layers, x)[-1][0] for layers in networks], axis=0, dtype=float)

        return (self.z_scale_[0] + self.z_scale_[1] * blockwise(vote, X)).clip(*self.z_range_)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """(inputs, n). Whitening is a change of the first layer's variables that speeds up the descent."""
        return np.ascontiguousarray(whiten(X, self.whitening_).T, dtype=np.float32)


def loss_and_gradient(
    parameters: np.ndarray, x: np.ndarray, target: np.ndarray, weight: np.ndarray, hidden: int, weight_decay: float
) -> tuple[float, np.ndarray]:
    """One network's penalized squared error for each row, by backpropagation. x is (inputs, n)."""
    layers = _layers(parameters, len(x), hidden)
    loss, gradient = weight_decay * parameters @ parameters, weight_decay * parameters
    slopes = _layers(gradient, len(x), hidden, float)
    for start in range(0, len(target), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        *inputs, output = _activations(layers, x[:, rows])
        residual = output - target[rows]
        back = weight[rows] * residual
        loss += (back * residual).sum(dtype=float)
        for depth in reversed(range(len(layers))):
            slopes[depth][:, :-1] += back @ inputs[depth].T
            slopes[depth][:, -1] += back.sum(axis=1)
            if depth:
                back = np.dot(layers[depth][:, :-1].T, back)
                back *= 1 - inputs[depth] ** 2
    return loss / len(target), 2 * gradient / len(target)


def _shapes(inputs: int, hidden: int) -> list[tuple[int, int]]:
    return [(hidden, inputs + 1), (hidden, hidden + 1), (1, hidden + 1)]


def _layers(parameters: np.ndarray, inputs: int, hidden: int, dtype: type = np.float32) -> list[np.ndarray]:
    """Each layer's matrix, whose last column is its bias: views of `parameters` if that is of `dtype`."""
    shapes = _shapes(inputs, hidden)
    ends = np.cumsum([rows * columns for rows, columns in shapes[:-1]])
    parts: list[np.ndarray] = np.split(parameters.astype(dtype, copy=False), ends)
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _activations(layers: list[np.ndarray], x: np.ndarray) -> list[np.ndarray]:
    """x, both hidden layers and the output, each (units, n)."""
    values = [x]
    for layer in layers:
        total = layer[:, :-1] @ values[-1]
        total += layer[:, -1:]
        values.append(total if layer is layers[-1] else np.tanh(total, out=total))
    return values
