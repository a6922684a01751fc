import contextlib

import pytest

from bridge.mobility.sources import open_source
from bridge.settings.run import RunSettings


@pytest.fixture(scope="session")
def play(tmp_path_factory):
    """All snapshots of a scenario, and their source."""
    folder = tmp_path_factory.mktemp("played")

    def snapshots(scenario, needs=(), **settings):
        source = open_source(RunSettings.parse({"scenario": str(scenario), **settings}), needs, folder)
        with contextlib.closing(source):
            return list(source.snapshots()), source

    return snapshots
