"""Our packing of TraCI's messages, against traci's own."""

import numpy as np
import pytest
import traci

from bridge.mobility.live.clients import Changes
from bridge.mobility.live.wire import _VARIABLES, WireClient
from tests.sumo_support import plain_sumo

# A message's length takes one byte or five, and the change falls among these.
NAMES = ["a", "حافلة", *("x" * length for length in range(215, 256))]


@pytest.fixture
def client(sumocfg):
    trips = "".join(
        f'<vehicle id="{name}" depart="0" departPos="{130 - 3 * place}" departSpeed="0">'
        '<route edges="A0B0 B0C0"/></vehicle>'
        for place, name in enumerate(NAMES)
    )
    traci.start(plain_sumo("-c", sumocfg(f'<vType id="DEFAULT_VEHTYPE" length="1" minGap="0"/>{trips}')))
    traci.simulationStep(3)
    yield WireClient(traci)
    traci.close()


def test_every_answer_is_tracis(client):
    assert set(client.ask("vehicle_getIDList")[0]) == set(NAMES)
    for getter in _VARIABLES:
        domain, method = getter.split("_")
        own = getattr(getattr(traci, domain), method)
        if domain == "simulation" or method.endswith("IDList"):
            assert np.array_equal(client.ask(getter)[0], own())
        elif domain == "vehicle" and method != "getParameter":
            assert np.array_equal(client.ask_each(NAMES, "vehicle_getSpeed", getter)[1], [*map(own, NAMES)])
    assert [len(each) for each in client.ask_each([], "vehicle_getPosition3D", "vehicle_getTypeID")] == [0, 0]


def test_what_is_written_reads_back(client):
    client.write(Changes([(name, "key", name[::-1]) for name in NAMES], [(NAMES[-1], (1, 2, 3, 255))]))
    assert client.ask_each(NAMES, "vehicle_getParameter", key="key") == [[name[::-1] for name in NAMES]]
    assert traci.vehicle.getColor(NAMES[-1]) == (1, 2, 3, 255)


def test_a_refusal_is_raised_in_sumos_words(client):
    for getter in ("vehicle_getSpeed", "vehicle_getTypeID"):
        with pytest.raises(traci.TraCIException, match="'nobody' is not known"):
            client.ask_each(["a", "nobody", *NAMES], getter, "vehicle_getPosition3D")
    with pytest.raises(traci.TraCIException, match="'nobody' is not known"):
        client.write(Changes([("a", "key", "1"), ("nobody", "key", "1")], []))
