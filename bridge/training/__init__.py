"""Training the network of `ecfsa` on simulated runs."""

from bridge.training.api import train

__all__ = ["train"]
