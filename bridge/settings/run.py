"""All the settings of one run."""

from typing import Any

from bridge.settings.access import AccessSettings
from bridge.settings.clusters import ClusterSettings, RecordSettings
from bridge.settings.radio import RadioSettings
from bridge.settings.scenario import ScenarioSettings
from bridge.settings.sumo import SumoSettings
from bridge.settings.traffic import TrafficSettings
from clustering.options import Options

GROUPS: dict[str, type[Options]] = {
    "Scenario": ScenarioSettings,
    "Engines": ClusterSettings,
    "SUMO": SumoSettings,
    "Own traffic": TrafficSettings,
    "Radio": RadioSettings,
    "Uplink": AccessSettings,
    "Records": RecordSettings,
}


class RunSettings(
    RecordSettings,
    AccessSettings,
    RadioSettings,
    TrafficSettings,
    SumoSettings,
    ClusterSettings,
    ScenarioSettings,
):
    def given(self) -> dict[str, Any]:
        """The settings that were asked for, from which `parse` gives the same run again."""
        return self.model_dump(mode="json", exclude_unset=True)
