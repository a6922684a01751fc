import numpy as np
import pytest

from clustering.errors import InputError
from clustering.fleet import MAX_VEHICLES, Fleet
from tests.support import snapshot_of


def test_keys_go_by_first_appearance_then_by_id():
    fleet = Fleet()
    snapshot_of({"z": (0, 0), "m": (1, 0)}, fleet)
    later = snapshot_of({"b": (2, 0), "z": (3, 0), "a": (4, 0)}, fleet)
    assert later.ids.tolist() == ["z", "a", "b"]
    assert later.keys.tolist() == [1, 2, 3]
    assert later.position[:, 0].tolist() == [3, 4, 2]
    assert later.carry(np.array([10, 11]), -5).tolist() == [11, -5, -5]
    assert later.rows_of(np.array([0, 3, -1, 9])).tolist() == [-1, 2, -1, -1]


def test_a_teleport_keeps_the_key_and_an_arrival_frees_the_id():
    fleet, both = Fleet(), {"a": (0, 0), "b": (1, 0), "c": (2, 0)}
    snapshot_of(both, fleet)
    fleet.teleport(["b", "unseen"])
    fleet.retire(["a", "unseen"])
    later = snapshot_of(both, fleet)
    assert dict(zip(later.ids, later.keys, strict=True)) == {"b": 1, "c": 2, "a": 3}
    assert later.previous_row.tolist() == [-1, 2, -1]
    assert snapshot_of(both, fleet).previous_row.tolist() == [0, 1, 2]


def test_ids_survive_the_table_growing():
    fleet = Fleet()
    for batch in range(3):
        snapshot_of({f"{batch}-{number:03}": (0, 0) for number in range(900)}, fleet)
    assert fleet.ids_of(np.array([0, 900, 2699])).tolist() == ["0-000", "1-000", "2-899"]


def test_too_many_vehicles_are_refused():
    with pytest.raises(InputError, match="limit of 100,000"):
        Fleet().snapshot(0, ["v"] * (MAX_VEHICLES + 1), [], [])
