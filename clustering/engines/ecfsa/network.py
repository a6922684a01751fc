"""The convolutional network, written once for NumPy and for autograd, and the file that holds it."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from clustering.arrays import Floats
from clustering.errors import InputError

SHIPPED = Path(__file__).with_name("weights.npz")
FEATURES = ("degree", "speed", "energy_use", "packet_drops")
_WIDTH = 3
_CONVOLUTIONS = {"conv1": (1, 16), "conv2": (16, 16), "conv3": (16, 3)}
_DENSE = {"dense1": (3 * len(FEATURES), 21), "dense2": (21, 64), "dense3": (64, 10)}
_MATRICES = {name: (_WIDTH * ins, outs) for name, (ins, outs) in _CONVOLUTIONS.items()}
_MATRICES |= _DENSE | {"output": (10, 1)}
_SHAPES = _MATRICES | {f"{name}_bias": shape[1:] for name, shape in _MATRICES.items()}
_MOST_DEVIATIONS = 4.0


def forward(xp: ModuleType, weights: Mapping[str, Any], inputs: Any) -> Any:
    """(N,) scores from 0 to 1 for (N, 4) normalised inputs, by Table 2. `xp` is a namespace like NumPy."""

    def layer(name: str, values: Any) -> Any:
        return xp.dot(values, weights[name]) + weights[f"{name}_bias"]

    count, length = inputs.shape
    values = inputs
    for name, (channels, _) in _CONVOLUTIONS.items():  # Along the four features, padded with zeros.
        edge = xp.zeros((count, 1, channels))
        padded = xp.concatenate([edge, xp.reshape(values, (count, length, channels)), edge], axis=1)
        windows = xp.concatenate([padded[:, shift : shift + length] for shift in range(_WIDTH)], axis=2)
        values = xp.maximum(layer(name, xp.reshape(windows, (count * length, _WIDTH * channels))), 0)
    values = xp.reshape(values, (count, _DENSE["dense1"][0]))
    for name in _DENSE:
        values = xp.maximum(layer(name, values), 0)
    return 0.5 + 0.5 * xp.tanh(layer("output", values)[:, 0] / 2)  # The sigmoid, with no overflow.


def initial_weights(rng: np.random.Generator) -> dict[str, Floats]:
    """He's initialisation, with small positive biases so that no narrow layer starts dead."""
    return {
        name: rng.normal(0, np.sqrt(2 / shape[0]), shape) if name in _MATRICES else np.full(shape, 0.1)
        for name, shape in _SHAPES.items()
    }


@dataclass(frozen=True, eq=False)
class Scaling:
    """Eq. 22's z-score. Ours: it is taken of log(1 + x), as the features have long tails, and is clipped."""

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, features: Floats) -> "Scaling":
        logs = np.log1p(features)
        deviation = np.nanstd(logs, axis=0)
        # A feature that never varied in training has untrained weights, so it is switched off.
        return cls(np.nanmean(logs, axis=0), np.where(deviation > 1e-9, deviation, np.inf))

    def __call__(self, features: Floats) -> Floats:
        scores = np.nan_to_num((np.log1p(features) - self.mean) / self.deviation)  # Unknown is average.
        return np.asarray(np.clip(scores, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))


@dataclass(frozen=True, eq=False)
class Network:
    weights: Mapping[str, Floats]
    scaling: Scaling

    def score(self, features: Floats) -> Floats:
        """(N,) the share of its links that each vehicle is expected to keep, from its (N, 4) `FEATURES`."""
        return np.asarray(forward(np, self.weights, self.scaling(features)))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {**self.weights, **vars(self.scaling)}
        with path.open("wb") as file:
            np.savez(file, **{name: values.astype(np.float32) for name, values in arrays.items()})

    @classmethod
    def load(cls, path: Path) -> "Network":
        shapes = _SHAPES | dict.fromkeys(("mean", "deviation"), (len(FEATURES),))
        cure = "Give the weights.npz that `vanet-bridge train` writes."
        if not path.suffix:  # A sweep would take it for a word, and neither hash it nor send it along.
            raise InputError(f"The weights {path} need a file name that ends in .npz. {cure}")
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {name: archive[name].astype(np.float64) for name in shapes}
        except OSError as error:
            raise InputError(f"Cannot read the weights {path}: {error.strerror}. {cure}") from None
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise InputError(f"{path} does not hold the weights of ecfsa. {cure}") from None
        for name, values in arrays.items():
            sound = values > 0 if name == "deviation" else np.isfinite(values)
            if values.shape != shapes[name] or not sound.all():
                raise InputError(f"In {path}, {name} is not {shapes[name]} usable numbers. {cure}")
        scaling = Scaling(arrays.pop("mean"), arrays.pop("deviation"))
        return cls(arrays, scaling)
