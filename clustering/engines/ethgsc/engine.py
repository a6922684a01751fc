"""The paper's two algorithms, formation and head election, run online."""

from typing import Literal

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints, frozen
from clustering.assignment import Assignment, Table
from clustering.engine import Engine
from clustering.engines.ethgsc import measures
from clustering.engines.ethgsc.cluster_graph import links_within
from clustering.engines.ethgsc.hypergraph import build_hypergraph, covering_sample, eigen_trick
from clustering.engines.ethgsc.partition import best_partition
from clustering.engines.ethgsc.roadside import site_roadside_units
from clustering.engines.parts.labels import keep_heads, match_labels, spread
from clustering.engines.parts.partitioned import qualified
from clustering.errors import InputError
from clustering.nearest import nearest
from clustering.view import View


class EtHgSC(Engine):
    """Hypergraph spectral clusters around roadside units; heads by grey relational analysis (EtHgSC)."""

    centralised = True
    needs = ("road",)

    period: float = Field(default=30.0, gt=0, description="Seconds between formations.")
    once_at: float | None = Field(default=None, description="Form clusters for good at this simulation time.")
    hyperedges: Literal["sample", "all"] = Field(
        default="sample", description="Around a covering sample, or around every vehicle."
    )
    k: int | None = Field(default=None, ge=1, le=500, description="A fixed number of clusters.")
    max_k: int = Field(default=20, ge=2, le=100, description="The most clusters that the search tries.")
    small_group: float = Field(
        default=0.25,
        ge=0,
        description="A cut-off group below this share of a cluster's mean size is ranked last.",
    )
    path_sources: int = Field(
        default=64, ge=1, description="Betweenness is exact for clusters up to this size, and sampled above."
    )
    election: Literal["on-loss", "every-step"] = Field(
        default="on-loss", description="When a cluster elects its head."
    )
    margin: float = Field(
        default=0.0, ge=0, le=1, description="With every-step: the lead in grade that unseats a head."
    )
    predict: Literal["route", "none"] = Field(
        default="route", description="Take time to leave from the predicted lane, or from the present one."
    )
    look_ahead: float = Field(default=1.0, ge=0, description="Seconds that the prediction looks ahead.")
    leave_cap: float = Field(default=60.0, gt=0, description="The longest time to leave, in seconds.")
    speed_threshold: float = Field(
        default=2.5, ge=0, description="The gap to the neighbours' mean speed that is still rewarded, in m/s."
    )
    distinguishing: float = Field(
        default=0.5, gt=0, le=1, description="ζ of the grey relational coefficient."
    )
    speed_weight: float = Field(default=0.25, ge=0, description="Weight of the relative speed score.")
    degree_weight: float = Field(default=0.25, ge=0, description="Weight of the neighbouring degree.")
    eccentricity_weight: float = Field(default=0.25, ge=0, description="Weight of the eccentricity.")
    leave_weight: float = Field(default=0.25, ge=0, description="Weight of the time to leave.")

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        if not self._weights.any():
            raise InputError("All four of ethgsc's weights are 0: make at least one of them positive.")

    def start(self) -> None:
        self._roadside: Floats = np.empty((0, 3))
        self._cluster_ids: Ints = np.empty(0, np.int64)
        self._ids_issued = 0
        self._formed_ms = self._formed_size = 0
        self._last_ids: Ints = np.empty(0, np.int64)
        self._tables: dict[str, Table] = {}
        self._speed_score: Floats = np.empty(0)

    def assign(self, view: View) -> Assignment:
        self._update_speed_score(view)
        if self._formation_is_due(view):
            self._form_clusters(view)
        labels = self._regions(view)
        heads = self._choose_heads(view, labels)
        self._last_ids = frozen(self._cluster_ids[labels])
        return view.assignment(
            heads[labels], cluster=self._last_ids, roadside=self._roadside, tables=self._tables
        )

    def _formation_is_due(self, view: View) -> bool:
        """The paper forms clusters once, at the traffic's peak, which a live run cannot know."""
        if not len(view) or not len(self._roadside):
            return len(view) > 0
        if self.once_at is not None and view.snapshot.time_s >= self.once_at:
            return self._formed_ms / 1000 < self.once_at
        resized = abs(len(view) - self._formed_size) >= self._formed_size / 2
        return resized or (view.snapshot.time_ms - self._formed_ms) / 1000 >= self.period

    def _form_clusters(self, view: View) -> None:
        """Algorithm 1, and a roadside unit per cluster. Each cluster takes the id that it overlaps most."""
        links, position = view.neighbours, view.snapshot.position
        previous = spread(self._cluster_ids, self._regions(view))
        most = min(self.k or self.max_k, len(view))

        centres = covering_sample(links, position) if self.hyperedges == "sample" else view.rows
        graph = build_hypergraph(links, centres, view.rules.range_m)
        _, embedding = eigen_trick(graph, most, self.small_group * len(view) / most)
        choices = [self.k] if self.k else range(2, min(embedding.shape[1], len(view) - 1) + 1)
        labels, scores = best_partition(embedding, position, choices, self.rng)
        self._roadside = frozen(site_roadside_units(links, position, labels, self.path_sources))

        self._cluster_ids, self._ids_issued = match_labels(
            previous, self._regions(view), len(self._roadside), self._ids_issued
        )
        self._formed_ms, self._formed_size = view.snapshot.time_ms, len(view)
        self._tables = {"score_against_k": scores}

    def _regions(self, view: View) -> Ints:
        """Each vehicle's nearest roadside unit. The paper has no rule for the time between formations."""
        if not len(self._roadside):
            return np.full(len(view), NONE)
        return nearest(view.snapshot.position, self._roadside)[0]

    def _update_speed_score(self, view: View) -> None:
        """Eq. 13's ψ, which starts at 1."""
        reward = measures.speed_reward(view.neighbours, view.snapshot.speed, self.speed_threshold)
        self._speed_score = view.snapshot.carry(self._speed_score, 1.0) + reward * view.rules.interval_s

    def _choose_heads(self, view: View, labels: Ints) -> Ints:
        """Algorithm 2: the row of each cluster's head. With `on-loss`, only a cluster without one elects."""
        count, qualifies = len(self._roadside), self._qualified(view, labels)
        heads = keep_heads(view, labels, count, self._still_in_place(view, labels) & qualifies)
        electing = np.bincount(labels, minlength=count) > 0
        if self.election == "on-loss":
            electing &= heads == NONE
        for label in np.flatnonzero(electing):
            rows = np.flatnonzero(labels == label)
            terms = self._measures(view, labels, rows)
            grade = measures.grey_grade(np.array(list(terms.values())), self._weights, self.distinguishing)
            standing = qualifies[rows]
            score = (grade + self.margin * (rows == heads[label]))[standing]
            heads[label] = rows[standing][np.argmax(score.round(12))]
            if view.explaining:
                shown = {name: term[standing] for name, term in terms.items()}
                view.explain("grey relational grade", rows[standing], heads[label], score, shown)
        return heads

    def _still_in_place(self, view: View, labels: Ints) -> Bools:
        """A head that drives into another region gives up its role. One that a formation moves keeps it."""
        reformed = self._formed_ms == view.snapshot.time_ms
        stayed: Bools = view.snapshot.carry(self._last_ids, NONE) == self._cluster_ids[labels]
        return stayed | reformed

    def _qualified(self, view: View, labels: Ints) -> Bools:
        """With `on-loss`, a head needs a member in range, unless nobody in its cluster has one."""
        if self.election == "every-step":
            return np.ones(len(view), np.bool_)
        return qualified(view, labels, len(self._roadside))

    def _measures(self, view: View, labels: Ints, rows: Ints) -> dict[str, Floats]:
        """Eqs. 13 to 18 for the vehicles of one cluster. Larger is better in each."""
        cluster = links_within(view.neighbours, labels, rows)
        road, speed = view.snapshot.road, view.snapshot.speed[rows]
        if self.predict == "route":
            left = measures.predicted_lane_left(road, rows, speed * self.look_ahead)
        else:
            left = measures.lane_left(road, rows)
        return {
            "speed_score": self._speed_score[rows],
            "degree": cluster.degree.astype(np.float64),
            "eccentricity": measures.eccentricity(cluster, view.rules.range_m),
            "time_to_leave": measures.time_to_leave(left, speed, self.leave_cap),
        }

    @property
    def _weights(self) -> Floats:
        return np.array([self.speed_weight, self.degree_weight, self.eccentricity_weight, self.leave_weight])
