"""From settings to the link model, and to the observers of what travels over clusters."""

from collections.abc import Callable

from bridge.mobility.source import Traffic
from bridge.settings.run import RunSettings
from clustering.engine import Engine
from clustering.links.disc import Disc
from clustering.links.graph import LinkModel
from clustering.metrics.observer import Observer
from clustering.network.accounts import OWN_COLUMNS, Accounts
from clustering.network.flows import Flows
from clustering.network.messages import Messages
from clustering.view import Rules

PROVIDED_COLUMNS = frozenset(OWN_COLUMNS)
"""What an engine may list in `needs` to get it from the network rather than from the traffic."""


def build_network(
    settings: RunSettings, traffic: Traffic, rules: Rules
) -> tuple[LinkModel, Callable[[Engine], list[Observer]]]:
    """The run's link model, and what makes each engine's own observers."""
    return Disc(rules.range_m), lambda engine: _accounts(settings, engine)


def _accounts(settings: RunSettings, engine: Engine) -> list[Observer]:
    """What an engine needs must not change the columns that it is compared on, so it may get two."""
    flows = Flows(
        settings.packet_rate, settings.packet_bytes, settings.destination, settings.sinks, settings.retries
    )

    def accounts(sent: Flows | None, reported: bool) -> Accounts:
        return Accounts(
            Messages(settings.hello_rate, settings.hello_bytes), sent, settings.tx_power, reported
        )

    if settings.wants_data:
        return [accounts(flows, reported=True)]
    shown: list[Observer] = [accounts(None, reported=True)] if settings.messages else []
    return shown if PROVIDED_COLUMNS.isdisjoint(engine.needs) else [*shown, accounts(flows, reported=False)]
