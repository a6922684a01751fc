"""Sweeps over settings and seeds, their statistics, and repeating and comparing results."""
