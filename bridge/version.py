"""The versions that a result depends on."""

import platform

from bridge import sumo_install

VERSION = "0.1.0"
_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")


def versions() -> dict[str, str]:
    from importlib.metadata import version

    from bridge.errors import InputError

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
