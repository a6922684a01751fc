"""Snapshots from a running SUMO.

A `Probe` takes plain readings from SUMO, a `Driver` steps it, and a `SumoTap` makes snapshots of readings.
The first two can run `ahead` in a process of their own, so they import neither numba nor pydantic.
"""
