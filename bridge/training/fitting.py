"""The three predictors: the network, and the linear model and the constant that it has to beat."""

import math
from collections.abc import Callable
from typing import Any

import autograd
import autograd.numpy as traced
import numpy as np
from autograd.misc.optimizers import adam
from threadpoolctl import threadpool_limits

from bridge.training.samples import Samples
from clustering.arrays import Floats
from clustering.engines.ecfsa.network import Network, Scaling, forward, initial_weights

Predictor = Callable[[Floats], Floats]
_BATCH, _STEP_SIZE = 256, 1e-3


def fit_network(training: Samples, validation: Samples, epochs: int, rng: np.random.Generator) -> Network:
    """Adam on eq. 6's squared error. Of the weights after each epoch, the best on `validation` are kept."""
    scaling = Scaling.of(training.features)
    inputs, batches = scaling(training.features), math.ceil(len(training.kept) / _BATCH)
    best, least = Network(initial_weights(rng), scaling), math.inf

    def loss(weights: Any, _step: int) -> Any:
        rows = rng.integers(len(inputs), size=_BATCH)
        return traced.mean((forward(traced, weights, inputs[rows]) - training.kept[rows]) ** 2)

    def keep_best(weights: Any, step: int, _gradient: Any) -> None:
        nonlocal best, least
        if step % batches == 0:
            network = Network(weights, scaling)
            error = rmse(network.score, validation)
            if error < least:
                best, least = network, error

    with threadpool_limits(1):  # The matrices are small, and sums then repeat on any number of cores.
        adam(
            autograd.grad(loss), best.weights, keep_best, num_iters=epochs * batches + 1, step_size=_STEP_SIZE
        )
    return best


def fit_linear(training: Samples) -> Predictor:
    """Least squares on the network's own inputs, clipped to the label's range."""
    scaling = Scaling.of(training.features)

    def design(features: Floats) -> Floats:
        return np.column_stack([scaling(features), np.ones(len(features))])

    slopes = np.linalg.lstsq(design(training.features), training.kept)[0]
    return lambda features: np.clip(design(features) @ slopes, 0, 1)


def fit_constant(training: Samples) -> Predictor:
    return lambda features: np.full(len(features), training.kept.mean())


def rmse(predict: Predictor, samples: Samples) -> float:
    return math.sqrt(np.mean((predict(samples.features) - samples.kept) ** 2))
