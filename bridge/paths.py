"""Where the shipped data and the cache are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# A wheel holds the data folders inside the package; a checkout has them beside it.
_DATA = _PACKAGE if (_PACKAGE / "maps").is_dir() else _PACKAGE.parent
MAP_RECIPES = _DATA / "maps"
SUMO_CONFIGS = _DATA / "sumo_configs"


def cache_folder() -> Path:
    """The folder for built maps and demand: `$VANET_BRIDGE_CACHE`, or the user's cache."""
    chosen = os.environ.get("VANET_BRIDGE_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("vanet-bridge")
