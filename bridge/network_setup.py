"""From settings to the link model, and to the observers of what travels over clusters."""

from collections.abc import Callable

from bridge.mobility.source import Traffic
from bridge.settings.run import RunSettings
from clustering.engine import Engine
from clustering.links.disc import Disc
from clustering.links.graph import LinkModel
from clustering.metrics.observer import Observer
from clustering.view import Rules

PROVIDED_COLUMNS: frozenset[str] = frozenset()
"""What an engine may list in `needs` to get it from the network rather than from the traffic."""


def build_network(
    settings: RunSettings, traffic: Traffic, rules: Rules
) -> tuple[LinkModel, Callable[[Engine], list[Observer]]]:
    """The run's link model, and what makes each engine's own observers."""
    return Disc(rules.range_m), lambda _: []
