"""Users' own code: loading `file.py:name`, and showing where it failed."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from clustering.errors import InputError, unknown_name
from clustering.seeds import stable_hash

_PACKAGE = str(Path(__file__).parent)
_SIBLINGS: dict[str, Path] = {}
"""The modules that plug-ins have imported from beside themselves, each with its folder."""


def split_reference(reference: str) -> tuple[Path, str] | None:
    """The file and the name in `file.py:name` or `file.py`; None for anything else."""
    if reference.endswith(".py"):
        return Path(reference), ""
    path, found, name = reference.rpartition(".py:")
    return (Path(f"{path}.py"), name) if found else None


def load_module(path: Path) -> ModuleType:
    """Run a user's file as a module, afresh, so that an edit is never missed. It may import its siblings."""
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Give its path from the current folder.")
    path = path.resolve()
    module = ModuleType(f"plugin_{stable_hash(path):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        with _importing_from(path.parent):
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise InputError(f"{path.name} failed to load:\n{users_traceback(error)}") from error
    return module


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Two versions of a plug-in, in two folders, must each get their own `helpers.py`."""
    for name in [name for name, home in _SIBLINGS.items() if home != folder]:
        del _SIBLINGS[name]
        sys.modules.pop(name, None)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # For what it imports later, inside its functions.
    known = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - known:
            top = name.partition(".")[0]
            module = sys.modules.get(top)
            places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
            if top not in known and any(Path(place).parent == folder for place in places):
                _SIBLINGS[name] = folder


def member(module: ModuleType, name: str) -> object:
    """What a user's module calls `name`."""
    if not hasattr(module, name):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", 0) == module.__name__
        ]
        raise InputError(unknown_name(f"name in {Path(module.__file__ or '').name},", name, own))
    return getattr(module, name)


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours; all of it if every frame is."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    if frames is None and not isinstance(error, SyntaxError):
        frames = error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
