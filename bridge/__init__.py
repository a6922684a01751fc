"""The co-simulation: scenarios, SUMO, the step loop and the run folder."""
