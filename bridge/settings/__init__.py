"""What a run can be asked to do. Each field is also a command-line option and an experiment key."""
