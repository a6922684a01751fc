"""The versions that a result depends on."""

import platform

from bridge import sumo_install
from clustering.errors import InputError

VERSION = "0.1.0"
_LIBRARIES = ("numpy", "numba", "scipy", "pandas")


def versions() -> dict[str, str]:
    from importlib.metadata import version

    try:
        sumo = sumo_install.version()
    except InputError:  # Traces and synthetic movers run without it.
        sumo = "none"
    return {
        "vanet-bridge": VERSION,
        "sumo": sumo,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: version(name) for name in _LIBRARIES},
    }
