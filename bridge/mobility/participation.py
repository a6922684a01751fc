"""Which vehicles take part."""

from typing import TYPE_CHECKING

from clustering.errors import InputError, unknown_name
from clustering.seeds import share_of

if TYPE_CHECKING:
    from bridge.settings.run import RunSettings

# SUMO's vehicle classes.
_MOTOR = frozenset(
    "passenger private taxi bus coach delivery truck trailer emergency authority army vip hov evehicle "  # noqa: SIM905
    "motorcycle moped custom1 custom2 ignoring".split()
)
_OTHER = frozenset(
    "bicycle pedestrian scooter wheelchair tram rail_urban rail rail_electric rail_fast subway cable_car "  # noqa: SIM905
    "ship aircraft drone container".split()
)


class Participation:
    """By vehicle class, and by a seeded draw that depends on the vehicle's id alone."""

    def __init__(self, settings: "RunSettings") -> None:
        groups = {"motor": _MOTOR, "all": _MOTOR | _OTHER} | {
            name: frozenset({name}) for name in _MOTOR | _OTHER
        }
        self._classes: set[str] = set()
        for name in settings.class_names or [""]:
            if name not in groups:
                raise InputError(unknown_name("vehicle class", name, groups))
            self._classes |= groups[name]
        self._seed, self._penetration = settings.seed, settings.penetration

    def admits(self, vehicle: str, vehicle_class: str | None = None) -> bool:
        """A vehicle of unknown class is judged by the draw alone."""
        if vehicle_class is not None and vehicle_class not in self._classes:
            return False
        return self._penetration == 1 or share_of(self._seed, "penetration", vehicle) < self._penetration
