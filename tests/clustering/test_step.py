import sys

import numpy as np
import pytest

from clustering import GONE, Assignment, Engine
from clustering.cluster_ids import ClusterIds
from clustering.errors import EngineError
from clustering.fleet import Fleet
from clustering.metrics.observer import UserMetric
from clustering.registry import create_engines
from clustering.step import Arena
from clustering.view import Rules
from tests.support import World, snapshot_of, wandering

PAIR = {"a": (0, 0), "b": (10, 0)}


class Given(Engine):
    def __init__(self, answer):
        self.answer = answer

    def assign(self, view):
        return self.answer(view)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda view: Assignment(np.array([0, 7])), "vehicle 'b' is under key 7, which no vehicle has"),
        (lambda view: Assignment(np.array([0, -2])), "vehicle 'b' is under key -2"),
        (lambda view: view.assignment([1, -1]), "vehicle 'a' is under 'b', which is not under itself"),
        (lambda view: view.assignment([0, 2]), "vehicle 'b' is under row 2"),
        (lambda view: view.assignment(np.array([0, -1]).astype(np.uint64)), "'b' is under row 1844"),
        (lambda view: Assignment(np.array([0])), r"shape \(1,\) for 2 vehicles"),
        (lambda view: Assignment(np.array([0.0, 0.0])), "float64, not integers"),
        (lambda view: view.assignment([0, 0], cluster=np.zeros(3, int)), "`cluster` has shape"),
        (lambda view: np.zeros(2, int), "of type ndarray"),
    ],
)
def test_an_invalid_assignment_names_engine_time_and_vehicle(answer, complaint):
    with pytest.raises(
        EngineError, match=f"Engine 'engine' gave an invalid assignment at 0 s: .*{complaint}"
    ):
        World(Given(answer)).step(PAIR)


def test_a_failure_shows_the_engines_own_frames_only():
    with pytest.raises(EngineError, match="ZeroDivisionError") as raised:
        World(Given(lambda view: 1 / 0)).step(PAIR)
    assert "test_step.py" in str(raised.value)
    assert "_assign" not in str(raised.value)


@pytest.mark.parametrize("kind", [np.uint8, np.uint64, np.int8])
def test_rows_may_be_of_any_integer_type(kind):
    assert World(Given(lambda view: view.assignment(np.ones(2, kind)))).step(PAIR) == {"a": "b", "b": "b"}


def test_a_plug_in_that_exits_has_failed():
    class Quitter(Given):
        def start(self):
            sys.exit(0)

    with pytest.raises(EngineError, match="failed to start"):
        World(Quitter(None))
    with pytest.raises(EngineError, match=r"(?s)failed at 0 s.*SystemExit"):
        World(Given(lambda view: sys.exit(0))).step(PAIR)
    metric = UserMetric("mine", lambda *_: sys.exit(0))
    with pytest.raises(EngineError, match="Metric 'mine' failed"):
        World(Given(lambda view: view.assignment([0, 0])), observers=[metric]).step(PAIR)


def test_a_head_that_has_left_is_legal_but_does_not_count():
    world = World(Given(lambda view: view.assignment([0, 0] if len(view) == 2 else view.previous_head)))
    world.step(PAIR)
    for _ in range(2):
        assert world.step({"b": (10, 0)}) == {"b": "a"}
        assert world.outcome.view.previous_head.tolist() == [GONE]
        assert world.outcome.verdict.is_isolated.all()


def test_a_teleported_head_starts_afresh():
    world = World(
        Given(lambda view: view.assignment(view.previous_head if view.snapshot.time_ms else [0, 0]))
    )
    world.step(PAIR)
    world.fleet.teleport(["a"])
    assert world.step(PAIR) == {"a": None, "b": None}


def test_an_engines_result_does_not_depend_on_its_company_or_label():
    def heads(specs):
        fleet, arena = Fleet(), Arena(create_engines(specs), Rules())
        steps = (arena.step(snapshot_of(state, fleet, 1000 * t)) for t, state in enumerate(wandering(5, 150)))
        return [outcomes[-1].verdict.assignment.head.tolist() for outcomes in steps]

    assert heads(["sdpc"]) == heads(["random", "sdpc,search=pso", "sdpc,label=mine"])


def test_a_cluster_id_survives_a_handover_but_not_a_split():
    fleet, ids, four = Fleet(), ClusterIds(), dict.fromkeys("abcd", (0, 0))

    def advance(previous, head):
        return ids.advance(snapshot_of(four, fleet), np.array(previous), np.array(head)).tolist()

    assert advance([-1, -1, -1, -1], [0, 0, 0, -1]) == [0, 0, 0, -1]
    assert advance([0, 0, 0, -1], [1, 1, 1, 3]) == [0, 0, 0, 1]
    assert advance([1, 1, 1, 3], [0, 1, 0, 3]) == [2, 0, 2, 1]
    assert advance([0, 1, 0, 3], [1, 1, 2, 2]) == [0, 0, 2, 2]
