"""From settings to the link model, and to the observers of what travels over clusters."""

import logging
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from bridge.mobility.source import Traffic
from bridge.mobility.timing import milliseconds
from bridge.settings.radio import parse_jammer
from bridge.settings.run import RunSettings
from clustering.arrays import Floats
from clustering.engine import Engine
from clustering.errors import InputError
from clustering.links.disc import Disc
from clustering.links.graph import LinkModel
from clustering.metrics.balance import Balance
from clustering.metrics.observer import Observer
from clustering.network.faults import Failure, Faults
from clustering.view import NETWORK_COLUMNS, Rules

if TYPE_CHECKING:
    from clustering.links.walls import Walls

_RADIO_ONLY = ("shadowing", "beacon_rate", "beacon_bytes", "buildings", "jammer", "hello_timeout")
_ALSO_OF_THE_RADIO = ("tx_power", "hello_rate")


def build_network(
    settings: RunSettings, traffic: Traffic, rules: Rules
) -> tuple[LinkModel, Callable[[Engine], list[Observer]]]:
    """The run's link model, and what makes each engine's own observers."""
    failure = _failure(settings, traffic)

    def observers(engine: Engine) -> list[Observer]:
        faults = [Faults(failure)] if failure else []
        return [*faults, *_accounts(settings, engine), *([Balance()] if settings.balance else [])]

    return _link_model(settings, traffic, rules), observers


def idle_settings(settings: RunSettings, engines: Iterable[Engine]) -> set[str]:
    """Those given that only the radio or the accounts would read, in a run that lacks them."""
    if settings.messages or settings.wants_data or any(map(_reads_accounts, engines)):
        return set()
    return {
        "hello_bytes",
        *(_ALSO_OF_THE_RADIO if settings.radio == "disc" else ()),
    } & settings.model_fields_set


def warn_of_idle(names: Iterable[str]) -> None:
    """They are no error, as a script or a sweep may give them to runs with and without a radio."""
    for name in sorted(names):
        cure = "--radio 80211p, --messages" if name in _ALSO_OF_THE_RADIO else "--messages"
        logging.getLogger(__name__).warning(
            "--%s has no effect without %s or --data.", name.replace("_", "-"), cure
        )


def _reads_accounts(engine: Engine) -> bool:
    return any(name in engine.needs for name in NETWORK_COLUMNS)


def _link_model(settings: RunSettings, traffic: Traffic, rules: Rules) -> LinkModel:
    if not settings.jammer:
        settings.refuse(("jammer_power",), "a run without --jammer")
    if settings.radio == "disc":
        settings.refuse(_RADIO_ONLY, "the disc, only to --radio 80211p")
        return Disc(rules.range_m)
    from clustering.links.radio import Jammer, Radio, Transceiver

    transceiver = Transceiver(
        settings.tx_power,
        settings.shadowing,
        settings.beacon_rate,
        settings.beacon_bytes,
        settings.hello_rate,
        settings.hello_timeout_s,
    )
    jammers = [
        Jammer((x, y, z), settings.jammer_power if power_w is None else power_w)
        for x, y, z, power_w in map(parse_jammer, settings.jammer)
    ]
    return Radio(rules, transceiver, _walls(traffic, settings.buildings), jammers)


def _walls(traffic: Traffic, wanted: bool) -> "Walls":
    from bridge.scenarios.buildings import read_buildings
    from bridge.scenarios.road_network import lon_lat_to_xy
    from clustering.links.walls import Walls

    def project(degrees: Floats) -> Floats:
        assert traffic.network is not None  # Polygons come only with a SUMO scenario.
        return np.column_stack(lon_lat_to_xy(traffic.network, degrees[:, 0], degrees[:, 1]))

    return Walls.of(*read_buildings(traffic.polygons if wanted else (), project))


def _failure(settings: RunSettings, traffic: Traffic) -> Failure | None:
    if settings.fail_heads is None and not settings.fail_vehicle:
        settings.refuse(("fail_at", "recovery_window"), "a run without --fail-heads or --fail-vehicle")
        return None
    timing = traffic.timing
    at_ms = timing.measured_from_ms + milliseconds(settings.fail_at)
    at_ms += (timing.begin_ms - at_ms) % timing.interval_ms
    if timing.end_ms is not None and at_ms >= timing.end_ms:
        raise InputError(
            f"The run ends before the failure, {settings.fail_at:g} s after the warm-up. "
            "Give an earlier --fail-at or a longer --duration."
        )
    if settings.fail_heads and at_ms == timing.begin_ms:
        raise InputError("There are no heads to switch off at the first instant. Give a later --fail-at.")
    timeout_ms = 0 if settings.radio == "disc" else milliseconds(settings.hello_timeout_s)
    window_ms = milliseconds(settings.recovery_window)
    return Failure(at_ms, settings.fail_heads or 0, settings.fail_vehicle, window_ms, timeout_ms)


def _accounts(settings: RunSettings, engine: Engine) -> list[Observer]:
    """What an engine needs must not change the columns that it is compared on, so it may get two."""
    needed = _reads_accounts(engine)
    if not (needed or settings.messages or settings.wants_data):
        return []
    from clustering.network.accounts import Accounts
    from clustering.network.flows import Flows
    from clustering.network.messages import Messages

    flows = Flows(
        settings.packet_rate, settings.packet_bytes, settings.destination, settings.sinks, settings.retries
    )

    def accounts(sent: Flows | None, reported: bool) -> list[Observer]:
        messages = Messages(settings.hello_rate, settings.hello_bytes)
        return [Accounts(messages, sent, settings.tx_power, reported)]

    if settings.wants_data:
        return accounts(flows, reported=True)
    shown = accounts(None, reported=True) if settings.messages else []
    return shown + accounts(flows, reported=False) if needed else shown
