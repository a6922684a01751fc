"""Clustering of moving nodes: arrays in, arrays out."""
