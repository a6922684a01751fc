"""Recorded traffic. A file is read once into a spool on disk, sorted, completed, and then replayed."""

from bridge.mobility.trace.replay import open_trace

__all__ = ["open_trace"]
