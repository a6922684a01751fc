"""From settings to the observers of the cellular uplink."""

from bridge.mobility.timing import milliseconds
from bridge.settings.access import AccessSettings, parse_place
from bridge.settings.run import RunSettings
from clustering.metrics.observer import Observer
from clustering.options import split_spec
from clustering.view import Rules


def access_observers(settings: RunSettings, rules: Rules) -> list[Observer]:
    """One engine's own observers."""
    in_cell = split_spec(settings.scenario)[0] == "iot-cell"
    if settings.uplink == "off" or (settings.uplink is None and not in_cell):
        used = ("uplink", "report_period") if in_cell else ("uplink",)
        idle = tuple(name for name in AccessSettings.model_fields if name not in used)
        settings.refuse(idle, "a run without --uplink lte-m")
        return []
    from clustering.network.access import Uplink
    from clustering.network.access_channel import ChannelRules

    channel = ChannelRules(
        preambles=settings.preambles,
        tries=settings.preamble_tries,
        backoff_ms=settings.access_backoff * 1000,
        grants=settings.access_grants,
        blocks=settings.resource_blocks,
        signalling_blocks=settings.signalling_blocks,
        grant_collided=settings.collided_preambles == "granted",
    )
    station = None if settings.base_station is None else parse_place(settings.base_station)
    period_ms, hold_ms = milliseconds(settings.report_period), milliseconds(settings.head_hold)
    return [Uplink(rules, channel, period_ms, hold_ms, station)]
