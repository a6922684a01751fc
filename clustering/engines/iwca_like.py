"""A stand-in for IWCA (Yang et al., Sensors 22(9):3236), from its abstract and the CWCA paper's account."""

from collections.abc import Mapping

from clustering.arrays import Floats, Ints
from clustering.engines.cwca.factors import Factors
from clustering.engines.cwca.protocol import SlottedEngine
from clustering.engines.parts.kmeans import kmeans


class IwcaLike(SlottedEngine):
    """k-means++ partitions of any size, heads by four equal factors, and an election when one is lost."""

    def partition(self, position: Floats, k: int, capacity: int) -> Ints:
        return kmeans(position, k, self.rng).labels

    def costs(self, factors: Factors) -> Mapping[str, Floats]:
        return {
            "connectivity": (1 - factors.connectivity) / 4,
            "energy": (1 - factors.energy) / 4,
            "mobility": factors.velocity / 4,
            "distance": factors.distance / 4,
        }
