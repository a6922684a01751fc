"""Sources of snapshots: live SUMO, recorded traces and synthetic movers."""
