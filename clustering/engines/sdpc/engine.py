"""SDPC's stages: head selection, cluster formation and maintenance."""

from typing import Literal

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.assignment import Assignment, Table
from clustering.engine import Engine
from clustering.engines.parts import swarm
from clustering.engines.parts.election import candidates
from clustering.engines.parts.kinematics import link_reliability
from clustering.engines.parts.membership import join, keep_clusters, lonely_heads
from clustering.engines.sdpc import peaks
from clustering.links.graph import find_link
from clustering.view import View

_SEARCHES = ("ssa", "pso", "exact")
_SPARROWS, _EXACT = _SEARCHES.index("ssa"), _SEARCHES.index("exact")


class Sdpc(Engine):
    """Density peaks found by a sparrow search; members join by link reliability."""

    centralised = True  # The cut-off, the separation and the search range over the whole fleet.

    score: Literal["pairwise", "literal"] = Field(
        default="pairwise", description="Our pairwise repair of eq. 12, or the equation as printed."
    )
    search: Literal["ssa", "pso", "exact"] = Field(
        default="ssa", description="Sparrow search, or an ablation: particle swarm, the exact optimum."
    )
    population: int = Field(default=30, ge=2, le=10_000, description="Sparrows or particles.")
    iterations: int = Field(default=50, ge=1, le=10_000, description="Most iterations of one search.")
    tolerance: float = Field(default=1e-3, ge=0, description="ε of the convergence test, relative.")
    patience: int = Field(default=5, ge=1, le=10_000, description="Iterations for which the test must hold.")
    producers: float = Field(default=0.2, gt=0, le=1, description="Share of the sparrows that produce.")
    scouts: float = Field(default=0.1, ge=0, le=1, description="Share of the sparrows that scout.")
    safety: float = Field(default=0.8, ge=0.5, le=1, description="The safety threshold ST.")
    speed_spread: float = Field(default=2.8, gt=0, description="σ of the relative speed in REL, m/s.")
    head_timeout: float = Field(default=0.0, ge=0, description="Seconds that a head with no member waits.")

    def start(self) -> None:
        self._swarm = swarm.Swarm(
            self.population,
            self.iterations,
            self.tolerance,
            self.patience,
            self.producers,
            self.scouts,
            self.safety,
        )
        self._max_speed = 1.0
        self._lonely_ms = np.empty(0, np.int64)

    def assign(self, view: View) -> Assignment:
        self._max_speed = float(view.snapshot.speed.max(initial=self._max_speed))
        head = keep_clusters(view)
        orphan = self._orphans(view, head)
        head[self._left_their_cluster(view, head)] = NONE
        standing = candidates(view, head)
        density, separation = self._peaks(view, standing) if len(standing) else (np.empty(0), np.empty(0))

        def select_heads(among: Ints, group: Ints, rule: str) -> Ints:
            index = np.searchsorted(standing, among)
            return self._select_heads(view, head, among, group, density[index], separation[index], rule)

        def reliability(_: Ints, link: Ints) -> Floats:
            return link_reliability(view, link, self.speed_spread)

        # Head replacement: what remains of a cluster elects among itself, and stays together if it can.
        remaining = standing[orphan[standing]]
        head[remaining] = select_heads(remaining, view.previous_head_key[remaining], "head replacement")
        # Member replacement, then selection and formation among those whom no head reaches.
        join(view, head, reliability, "join by link reliability")
        unreached = candidates(view, head)
        select_heads(unreached, np.zeros_like(unreached), "head selection")
        join(view, head, reliability, "join by link reliability")
        return view.assignment(head, tables={"decision_graph": lambda: self._decision_graph(view, head)})

    def _orphans(self, view: View, head: Ints) -> Bools:
        """The members whose head has left their cluster: it is off the road, or has lost them all."""
        headless = np.append(lonely_heads(view, head), (True, False))  # Indexed by a row, GONE or NONE.
        return np.asarray((head == NONE) & headless[view.previous_head])

    def _left_their_cluster(self, view: View, head: Ints) -> Bools:
        """The heads that have had no member for the timeout."""
        lonely = lonely_heads(view, head)
        self._lonely_ms = (view.snapshot.carry(self._lonely_ms, 0) + view.rules.interval_ms) * lonely
        return np.asarray(self._lonely_ms > self.head_timeout * 1000)

    def _peaks(self, view: View, rows: Ints) -> tuple[Floats, Floats]:
        if self.score == "literal":
            return peaks.literal_peaks(view, rows)
        return peaks.pairwise_peaks(view, rows, self._max_speed)

    def _select_heads(
        self, view: View, head: Ints, rows: Ints, group: Ints, density: Floats, separation: Floats, rule: str
    ) -> Ints:
        """Elect heads within each group of `rows`. Gives each row the winner that covers it, or NONE."""
        if len(rows) < 2:
            return np.full(len(rows), NONE)
        fitness, position = peaks.fitness(density, separation), view.snapshot.position[rows]
        winner = _cover(
            view.neighbours.start,
            view.neighbours.other,
            rows,
            group,
            np.lexsort((position[:, 0], group)),
            position,
            fitness,
            self._swarm,
            _SEARCHES.index(self.search),
            self.rng,
        )
        elected = rows[winner == rows]
        head[elected] = elected
        if view.explaining:
            stood = winner != NONE
            terms = {"density": density[stood], "separation": separation[stood], "fitness": fitness[stood]}
            view.explain(rule, rows[stood], winner[stood], (density * separation)[stood], terms)
        return winner

    def _decision_graph(self, view: View, head: Ints) -> Table:
        density, separation = self._peaks(view, np.arange(len(view)))
        return {
            "vehicle": view.snapshot.ids,
            "density": density,
            "separation": separation,
            "is_head": head == view.rows,
        }


@kernel
def _cover(
    start: Ints,
    other: Ints,
    rows: Ints,
    group: Ints,
    order: Ints,
    position: Floats,
    fitness: Floats,
    settings: swarm.Swarm,
    method: int,
    rng: np.random.Generator,
) -> Ints:
    """Search a group for its best vehicle, set it aside with those that hear it, and repeat.

    The repeat is ours: the paper's eq. 19 alone would give one head for the whole map.
    """
    winner = np.full(len(rows), NONE)
    open_in = np.full(len(start) - 1, NONE)  # By row: the group in which it is still uncovered.
    for index in range(len(rows)):
        open_in[rows[index]] = group[index]
    first = 0
    while first < len(rows):
        last = first
        while last < len(rows) and group[order[last]] == group[order[first]]:
            last += 1
        field = _with_partner(start, other, rows, order[first:last], open_in)
        while len(field):
            head = rows[field[_best(field, position, fitness, settings, method, rng)]]
            for index in field:
                if rows[index] == head or find_link(start, other, rows[index], head) != NONE:
                    winner[index], open_in[rows[index]] = head, NONE
            field = _with_partner(start, other, rows, field, open_in)
        first = last
    return winner


@kernel
def _with_partner(start: Ints, other: Ints, rows: Ints, field: Ints, open_in: Ints) -> Ints:
    """Those of `field` that are uncovered and hear another uncovered vehicle of their group."""
    kept = np.empty(len(field), np.int64)
    count = 0
    for index in field:
        row = rows[index]
        for link in range(start[row], start[row + 1] if open_in[row] != NONE else 0):
            if open_in[other[link]] == open_in[row]:
                kept[count] = index
                count += 1
                break
    return kept[:count]


@kernel
def _best(
    field: Ints,
    position: Floats,
    fitness: Floats,
    settings: swarm.Swarm,
    method: int,
    rng: np.random.Generator,
) -> int:
    points, values = np.empty((len(field), 2)), np.empty(len(field))
    exact = 0
    for place in range(len(field)):
        points[place, 0], points[place, 1] = position[field[place], 0], position[field[place], 1]
        values[place] = fitness[field[place]]
        if (values[place], field[place]) < (values[exact], field[exact]):
            exact = place
    return exact if method == _EXACT else swarm.search(points, values, settings, method == _SPARROWS, rng)
