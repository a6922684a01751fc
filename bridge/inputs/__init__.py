"""Readers of the tables that users bring."""
