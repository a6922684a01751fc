"""Users' own code: loading `file.py:name`, and showing where it failed."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from clustering.errors import InputError, unknown_name
from clustering.seeds import stable_hash

_PACKAGE = str(Path(__file__).parent)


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
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise InputError(f"{path.name} failed to load:\n{users_traceback(error)}") from error
    return module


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
