import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache. Parallel workers share one folder, as parallel runs do."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("VANET_BRIDGE_CACHE", str(shared / "cache"))
        yield


@pytest.fixture(scope="session")
def maps():
    """The folder of OpenStreetMap extracts, which the repository does not hold."""
    folder = os.environ.get("VANET_BRIDGE_MAPS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs OpenStreetMap extracts: set VANET_BRIDGE_MAPS to their folder")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def third_party_scenarios(maps):
    """The Bologna and Erlangen scenarios, in a `scenarios` folder beside the maps."""
    folder = maps.parent / "scenarios"
    if not folder.is_dir():
        pytest.skip("needs the Bologna and Erlangen scenarios in a `scenarios` folder beside the maps")
    return folder
