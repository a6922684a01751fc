"""From settings to the observers of the cellular uplink."""

from bridge.mobility.source import Traffic
from bridge.settings.run import RunSettings
from clustering.metrics.observer import Observer
from clustering.view import Rules


def access_observers(settings: RunSettings, traffic: Traffic, rules: Rules) -> list[Observer]:
    """One engine's own observers."""
    return []
