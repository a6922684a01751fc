"""A module per subcommand, each with a function `command`. Heavy imports go inside it, to keep help quick."""
