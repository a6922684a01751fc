"""One module per algorithm, named as users name it, and the `parts` that they share."""
