"""A run as plain data, which another process or machine can carry out."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.paths import MAP_RECIPES, SUMO_CONFIGS
from bridge.scenarios.cache import file_hash
from bridge.version import versions

_PACKAGES = Path(__file__).parents[2]
_NO_PART_IN_RUNS = {"__pycache__", "cli", "report", "experiments"}


@dataclass
class Job:
    settings: dict[str, Any]
    """As they were asked for."""
    labels: list[str]
    folder: str
    """Where relative paths start or, if the job is packed, where its files are stored."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that the run reads, by name."""
    packed: dict[str, Any] | None = None
    """`settings` that give the same run from `files` alone, which are hashes by relative path."""

    def key(self, software: Mapping[str, str]) -> str:
        """Equal for two jobs only if they must give the same result."""
        return _digest([self.settings, self.labels, self.inputs, software])


def software() -> dict[str, str]:
    """The versions, and a digest of our own code and data, which an edit changes even within a version."""
    files = {
        path
        for root in (_PACKAGES / "bridge", _PACKAGES / "clustering", SUMO_CONFIGS)
        for path in root.rglob("[!.]*.*")
        if path.is_file() and not _NO_PART_IN_RUNS & set(path.relative_to(root).parts)
    } | set(MAP_RECIPES.glob("[!.]*.toml"))  # Users keep their extracts there too.
    return {**versions(), "source": _digest(sorted(map(file_hash, files)))}


def differing_software(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """Each difference, as `name: theirs, not ours`."""
    return [
        f"{name} {theirs[name]}, not {version}"
        for name, version in ours.items()
        if theirs.get(name, version) != version
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
