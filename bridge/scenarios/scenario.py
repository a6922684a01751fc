"""What every name or file comes down to."""

from dataclasses import dataclass
from pathlib import Path

# Beside a configuration NAME.sumocfg, these hold what SUMO itself does not load.
BUILDINGS_SUFFIX = ".buildings.xml"
CREDIT_SUFFIX = ".credit.txt"


@dataclass(frozen=True)
class SumoScenario:
    """A SUMO configuration and how to run it. Start it with `staging.sumo_arguments`, not from `config`."""

    config: Path
    network: Path
    polygons: tuple[Path, ...]
    """Files that may hold buildings, in the network's coordinates."""
    warmup_s: float
    duration_s: float | None
    """`None`: until the configuration's end, or until the traffic ends."""
    sumo_seed: int | None
    """`None`: the configuration's own."""
    inputs: dict[str, str]
    """The SHA-256 of each input file, by a name that does not depend on where the scenario lies."""
    credit: str
    generated: bool
    referring: frozenset[Path] = frozenset()
    """The input files that name other files, and so must be rewritten when they move."""
    writing: frozenset[Path] = frozenset()
    """Those of them that name outputs, themselves or through a file that they include."""
    named_outputs: frozenset[str] = frozenset()
    """Those outputs, as written."""
