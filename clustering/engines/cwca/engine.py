"""What is CWCA's own: the capacity, the five-factor weight and the backup head."""

from collections.abc import Mapping

from pydantic import Field

from clustering.arrays import Floats, Ints
from clustering.engines.cwca.factors import Factors
from clustering.engines.cwca.partition import partition
from clustering.engines.cwca.protocol import SlottedEngine


class Cwca(SlottedEngine):
    """Partitions of bounded size, heads by five factors with interference among them, and backups (CWCA)."""

    relaxation: int = Field(default=2, ge=0, le=1000, description="Most nodes beyond the capacity.")
    backup: bool = Field(default=True, description="Off, a lost head is replaced by election.")
    connectivity_weight: float = Field(default=0.25, ge=0, description="ε1.")
    energy_weight: float = Field(default=0.15, ge=0, description="ε2.")
    mobility_weight: float = Field(default=0.1, ge=0, description="ε3.")
    interference_weight: float = Field(default=0.3, ge=0, description="ε4.")
    distance_weight: float = Field(default=0.2, ge=0, description="ε5.")
    velocity_share: float = Field(default=0.5, ge=0, le=1, description="ω1 of eq. 22; ω2 is the rest.")

    def partition(self, position: Floats, k: int, capacity: int) -> Ints:
        return partition(position, k, capacity, self.relaxation, self.rng)

    def costs(self, factors: Factors) -> Mapping[str, Floats]:
        """Eq. 25. The lowest wins, as there and in Algorithm 2, though section 3.2.1 says the highest."""
        mobility = self.velocity_share * factors.velocity + (1 - self.velocity_share) * factors.acceleration
        return {
            "connectivity": self.connectivity_weight * (1 - factors.connectivity),
            "energy": self.energy_weight * (1 - factors.energy),
            "mobility": self.mobility_weight * mobility,
            "interference": self.interference_weight * factors.errors,
            "distance": self.distance_weight * factors.distance,
        }

    def frame_slots(self, capacity: int) -> int:
        """N + M. Ours: the M spare slots are what the relaxed capacity leaves."""
        return capacity + self.relaxation

    @property
    def keeps_backup(self) -> bool:
        return self.backup
