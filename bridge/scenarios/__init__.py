"""From a name or a file to a runnable SUMO folder."""
