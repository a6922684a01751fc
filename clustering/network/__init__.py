"""Messages, data flows, cellular access and faults, on top of an engine's clusters."""
