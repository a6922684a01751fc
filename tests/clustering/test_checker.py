import random

import numpy as np
import pytest

from clustering import Engine, WeightedEngine, check_engine
from clustering.errors import EngineError
from clustering.registry import built_in_names


@pytest.mark.parametrize("spec", [*built_in_names(), "sdpc,score=literal,search=pso"])
def test_every_built_in_passes(spec):
    check_engine(spec)


class FirstLeads(Engine):
    def assign(self, view):
        return view.assignment(np.full(len(view), view.neighbours.degree.argmax()))


class Unseeded(WeightedEngine):
    def scores(self, view):
        return {"luck": [random.random() for _ in view.rows]}


class DividesByDistance(WeightedEngine):
    def scores(self, view):
        return {
            "closeness": view.neighbours.sum([1 / metres for metres in view.neighbours.distance.tolist()])
        }


class Meddles(WeightedEngine):
    def scores(self, view):
        view.snapshot.position.setflags(write=True)
        view.snapshot.position[:, 2] += 1
        return {}


class KeepsRows(Engine):
    leader = None

    def assign(self, view):
        self.leader = len(view) - 1 if self.leader is None and len(view) else self.leader
        return view.assignment(np.full(len(view), self.leader or 0))


@pytest.mark.parametrize(
    ("engine", "complaint"),
    [
        (FirstLeads, "With an empty road"),
        (Unseeded, "two equal runs differ"),
        (DividesByDistance, "(?s)With co-located vehicles.*ZeroDivisionError"),
        (Meddles, "changed `position`"),
        (KeepsRows, "With heads that vanish.*is under row 39"),
    ],
)
def test_each_kind_of_fault_is_caught(engine, complaint):
    with pytest.raises(EngineError, match=complaint):
        check_engine(engine)
