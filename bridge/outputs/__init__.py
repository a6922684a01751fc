"""What a run writes: back to SUMO, into its window, and to the run folder."""
