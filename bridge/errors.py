"""The errors that the Python API raises."""

from clustering.errors import EngineError, InputError, RunError

__all__ = ["EngineError", "InputError", "RunError"]
