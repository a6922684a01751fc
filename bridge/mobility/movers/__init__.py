"""Synthetic movers, which need no SUMO. Each module is a scenario: `uav_swarm.py` is `uav-swarm`.

A module has `open_source(settings, parameters, needs)`, which gives a `Source`.
"""
