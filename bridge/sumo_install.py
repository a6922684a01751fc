"""Where SUMO's programs are, and how to run them. Importing this changes nothing and loads no SUMO."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from clustering.errors import InputError

_DEBIAN_PACKAGES = "libgl1 libx11-6 libxext6 libxrender1 libatomic1 libexpat1"
_FEDORA_PACKAGES = "mesa-libGL libX11 libXext libXrender libatomic expat"
_QUOTED_LINES = 8
_PROGRAM_SUFFIX = ".exe" if os.name == "nt" else ""


@functools.cache
def _wheel() -> Path | None:
    spec = importlib.util.find_spec("sumo")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    return folder if folder and (folder / "bin").is_dir() else None


def binary(name: str) -> Path:
    """The program itself, not pip's wrapper: the wheel's, else that of `$SUMO_HOME` or the `PATH`."""
    wheel = _wheel()
    root = wheel or os.environ.get("SUMO_HOME")
    found = shutil.which(Path(root, "bin", name + _PROGRAM_SUFFIX)) if root else None
    if not found and not wheel:
        found = shutil.which(name)
    if not found:
        raise InputError(
            f"SUMO's {name} was not found. Run `pip install eclipse-sumo==1.28.0` or, where there is no "
            "wheel, install SUMO from https://sumo.dlr.de/docs/Downloads.php and set SUMO_HOME to its folder."
        )
    return Path(found).absolute()


def home() -> Path:
    """The folder that holds the `data` and `tools` of the SUMO in use."""
    prefix = _wheel() or binary("sumo").resolve().parent.parent
    return prefix / "share" / "sumo" if (prefix / "share" / "sumo" / "data").is_dir() else prefix


def environment() -> dict[str, str]:
    """This process's environment, with SUMO's variables pointing at the SUMO in use."""
    variables = {**os.environ, "SUMO_HOME": str(home())}
    projections = home() / "data" / "proj"
    if projections.is_dir():
        variables["PROJ_LIB"] = variables["PROJ_DATA"] = str(projections)
    return variables


def run_tool(name: str, args: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Run one of SUMO's programs to its end and return its standard output."""
    command = [binary(name), *args]
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise InputError(f"Cannot start {command[0]}: {error.strerror}. Install SUMO again.") from None
    if done.returncode:
        reason = explain_failure(done.stderr) or f"exit status {done.returncode}"
        raise InputError(f"SUMO's {name} failed: {reason}")
    return done.stdout


def explain_failure(stderr: str) -> str:
    """SUMO's own error lines or, if a system library is missing, what to install. May be empty."""
    if library := re.search(r"(\S+): cannot open shared object file", stderr):
        return (
            f"The system library {library[1]} is missing. On Debian or Ubuntu, run "
            f"`sudo apt-get install {_DEBIAN_PACKAGES}`; on Fedora, `sudo dnf install {_FEDORA_PACKAGES}`."
        )
    # An error goes on in indented lines, which give the file and the position.
    errors = re.findall(r"^Error: .*(?:\n[ \t]+\S.*)*", stderr, re.MULTILINE)
    others = [line for line in stderr.splitlines() if line.strip() and not line.startswith("Warning:")]
    lines = list(dict.fromkeys(errors))[:_QUOTED_LINES] or others[-_QUOTED_LINES:]
    return " ".join(" ".join(lines).split())


@functools.cache
def version() -> str:
    """The release of the SUMO in use, such as `1.28.0`."""
    if wheel := _wheel():
        for record in wheel.parent.glob("eclipse_sumo-*.dist-info"):
            return record.stem.partition("-")[2]
    return release_in(run_tool("sumo", ["--version"])) or "unknown"


def release_in(printed: str) -> str | None:
    """The release that one of SUMO's programs has printed."""
    match = re.search(r"\d+[._]\d+[._]\d+\S*", printed)
    return match[0] if match else None
