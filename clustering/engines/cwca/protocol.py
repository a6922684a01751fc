"""Formation and maintenance over a slot table (sections 3.2 and 4.3), which CWCA and its rival share."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints
from clustering.assignment import GONE, Assignment, Table
from clustering.engine import Engine
from clustering.engines.cwca.factors import Condition, Factors, PowerDraw
from clustering.engines.cwca.roster import NEVER, Roster, ages_ms, in_touch
from clustering.engines.parts.election import candidates, contest
from clustering.engines.parts.labels import ranks
from clustering.engines.parts.membership import join
from clustering.engines.parts.timers import Period, Stopwatch
from clustering.view import View

_USUAL_CAPACITY = 20
_MOST_BACKOFF = 4


class SlottedEngine(Engine):
    """Partitions once, elects by weight, and from then on repairs."""

    centralised = True  # A ground station partitions the nodes.

    clusters: int | None = Field(
        default=None, ge=1, le=10_000, description="K. Default: as many as capacity and range call for."
    )
    capacity: int | None = Field(
        default=None, ge=2, le=1000, description="N_max. Default: N / K rounded up, or 20 without K."
    )
    cycle: float | None = Field(
        default=None, ge=0.001, le=3600, description="T in seconds. Default: the radio's HELLO period, or 1."
    )
    misses: int = Field(default=3, ge=1, le=100, description="Missed HELLOs after which a node is lost.")
    exchange: bool = Field(default=True, description="Off, elections and joins need no time or message.")
    head_range: float = Field(default=2.0, ge=1, le=10, description="Reach between heads, in ranges.")
    battery: float = Field(default=100_000, gt=0, description="E_i in J.")
    link_power: float = Field(default=1.0, ge=0, description="w_ij at the full range, in W.")
    sensor_power: float = Field(default=5.0, ge=0, description="Sensing and processing (eq. 7), in W.")
    b1: float = Field(default=9.26e-4, ge=0, description="Of eq. 6, for aircraft.")
    b2: float = Field(default=2250.0, ge=0, description="Of eq. 6, for aircraft.")

    @abstractmethod
    def partition(self, position: Floats, k: int, capacity: int) -> Ints:
        """(N,) labels, or NONE."""

    @abstractmethod
    def costs(self, factors: Factors) -> Mapping[str, Floats]:
        """The weighted terms of W. The lowest total wins."""

    def frame_slots(self, capacity: int) -> int | None:
        """How many nodes a cluster can hold, if there is a limit."""
        return None

    @property
    def keeps_backup(self) -> bool:
        return False

    def start(self) -> None:
        self._roster, self._unattached = Roster(), Stopwatch()
        self._condition = Condition(
            self.battery, PowerDraw(self.link_power, self.sensor_power, self.b1, self.b2)
        )
        self._cycle_ms = 0
        self._capacity = self.capacity or (1 if self.clusters else _USUAL_CAPACITY)
        self._collisions: Ints = np.empty(0, np.int64)
        self._formed = False

    def assign(self, view: View) -> Assignment:
        if not self._cycle_ms:
            cycle_s = self.cycle or view.neighbours.hello_period_s or 1.0
            self._cycle_ms, self._cycles = round(1000 * cycle_s), Period(cycle_s)
        if self.clusters and not self.capacity:
            self._capacity = max(self._capacity, math.ceil(len(view) / self.clusters))
        self._condition.update(view)
        self._collisions = view.snapshot.carry(self._collisions, 0)
        cycle_begins = self._cycles.ticks(view) > 0 or not self.exchange
        self._roster.listen(view)
        self._drop_lost_members(view)
        self._replace_lost_heads(view)
        if cycle_begins:
            self._admit_newcomers(view)
        self._form_clusters(view)
        self._elect_heads(view)
        if cycle_begins:
            self._confirm_members(view)
        if self.keeps_backup:
            self._name_backups(view)
        return self._assignment(view)

    def _head_is_heard(self, view: View) -> Bools:
        return np.asarray(view.snapshot.time_ms - self._roster.clusters["heard_ms"] < self._cycle_ms)

    def _drop_lost_members(self, view: View) -> None:
        """Ours: while nobody hears a head, it is the head that is in doubt, so members keep their slots."""
        roster, seats = self._roster, self._roster.seats
        silent_ms = view.snapshot.time_ms - np.minimum(seats["heard_ms"], seats["seen_ms"])
        lost = (silent_ms >= self.misses * self._cycle_ms) & (seats["key"] != roster.head_of_seat)
        roster.release(lost & self._head_is_heard(view)[seats["cluster"]])

    def _replace_lost_heads(self, view: View) -> None:
        """The backup takes over at once, if it hears any of the cluster. Otherwise the post falls vacant."""
        roster, clusters, now_ms = self._roster, self._roster.clusters, view.snapshot.time_ms
        lost = now_ms - clusters["heard_ms"] >= self.misses * self._cycle_ms
        if not lost.any():
            return
        roster.release(lost[roster.seats["cluster"]] & (roster.seats["key"] == roster.head_of_seat))
        clusters["head"][lost] = NONE
        seats = roster.seats.compress(lost[roster.seats["cluster"]])
        backups = view.snapshot.rows_of(clusters["backup"][seats["cluster"]])
        ready = np.unique(seats["cluster"][ages_ms(view, backups, seats["row"].copy()) < np.inf])
        if len(ready):
            successors = view.snapshot.rows_of(clusters["backup"][ready])
            view.explain("backup takes over", successors, successors, 0.0)
            roster.install(ready, clusters["backup"][ready], now_ms)

    def _free(self, view: View) -> Ints:
        """(N,) NONE for a node with no seat, and GONE for the rest."""
        standing = np.full(len(view) + 1, NONE)
        standing[self._roster.seats["row"]] = GONE
        return standing[:-1]

    def _admit_newcomers(self, view: View) -> None:
        """A node with no seat sends C_Reply to the nearest head that has a spare slot."""
        roster, tables, frame = self._roster, view.neighbours, self.frame_slots(self._capacity)
        heads = view.snapshot.rows_of(roster.clusters["head"])
        sizes = np.bincount(roster.seats["cluster"], minlength=len(heads))
        inviting = np.flatnonzero((heads != NONE) & (sizes < (frame or np.inf)))
        head, cluster_of = self._free(view), np.full(len(view), NONE)
        head[heads[inviting]], cluster_of[heads[inviting]] = heads[inviting], inviting

        def nearness(chooser: Ints, link: Ints) -> Floats:
            heard = in_touch(view, chooser, tables.other[link], self._cycle_ms)
            return np.where(heard, -tables.distance[link], -np.inf)

        join(view, head, nearness, "nearest head")
        rows = np.flatnonzero((head >= 0) & (head != view.rows))
        if not len(rows):
            return
        cluster = cluster_of[head[rows]]
        slots = frame or int(roster.seats["slot"].max()) + 1 + int(np.bincount(cluster).max())
        spare = slots - sizes[cluster]
        choice = self._contend(rows, cluster, spare) if frame and self.exchange else ranks(cluster)
        won = choice < spare
        taken = roster.spare_slots(cluster[won], choice[won], slots)
        roster.add_seats(view, rows[won], cluster[won], taken, view.snapshot.time_ms)

    def _contend(self, rows: Ints, cluster: Ints, spare: Ints) -> Ints:
        """Each picks a spare slot at random, with binary exponential backoff. NEVER if it gets none."""
        choice = self.rng.integers(spare << self._collisions[rows])
        sent = choice < spare
        place = cluster * spare.max() + choice * sent
        collided = sent & (np.bincount(place, sent)[place] > 1)
        self._collisions[rows[collided]] = np.minimum(self._collisions[rows[collided]] + 1, _MOST_BACKOFF)
        self._collisions[rows[sent & ~collided]] = 0
        return np.where(sent & ~collided, choice, NEVER)

    def _form_clusters(self, view: View) -> None:
        """First among everyone. Ours: later among those whom no head has taken, as vehicles come and go."""
        standing = self._free(view)
        waited_s = self._unattached.seconds(view, standing == NONE)
        if self._formed:
            standing[waited_s < self.misses * self._cycle_ms / 1000] = GONE
        elif _still_discovering(view, waited_s.max(initial=0)):
            return
        rows = candidates(view, standing) if self._formed else view.rows
        if not len(rows):
            return
        if self.clusters:
            k = self.clusters - len(self._roster.clusters)
            k = min(k, len(rows) // 2) if self._formed else k
        else:
            degree = view.neighbours.degree.astype(np.float64)
            quiet = dataclasses.replace(view, decisions=None)
            cover = np.count_nonzero(contest(quiet, rows, degree, None, "") == rows)
            k = max(math.ceil(len(rows) / self._capacity), int(cover))
        if k > 0:
            labels = self.partition(view.snapshot.position[rows], k, self._capacity)
            order = np.argsort(labels, kind="stable")[np.count_nonzero(labels == NONE) :]
            self._roster.add_clusters(view, rows[order], labels[order])
            self._formed = True

    def _elect_heads(self, view: View) -> None:
        """Algorithm 2. Trading weights takes a cycle. A cluster in which nobody hears another ends."""
        roster = self._roster
        vacant = roster.clusters["head"] == NONE
        if vacant.any():
            cluster, keys = self._lightest(
                view, vacant, np.ones(len(roster.seats), np.bool_), "lowest weight"
            )
            roster.install(cluster, keys, view.snapshot.time_ms + self._cycle_ms * self.exchange)
            roster.dissolve(roster.clusters["head"] == NONE)

    def _name_backups(self, view: View) -> None:
        """The lowest weight among the members that the head has confirmed."""
        roster, seats = self._roster, self._roster.seats
        standing = (seats["joined_ms"] != NEVER) & (seats["key"] != roster.head_of_seat)
        vacant = (roster.clusters["backup"] == NONE) & self._head_is_heard(view)
        vacant &= np.bincount(seats["cluster"][standing], minlength=len(vacant)) > 0
        if vacant.any():
            cluster, keys = self._lightest(view, vacant, standing, "backup head")
            roster.clusters["backup"][cluster] = keys

    def _lightest(self, view: View, voting: Bools, standing: Bools, rule: str) -> tuple[Ints, Ints]:
        """The `voting` clusters that have a winner among the `standing` seats, and the winners' keys."""
        cluster, rows = self._roster.seats["cluster"], self._roster.seats["row"]
        seat = np.flatnonzero(voting[cluster] & (rows != NONE))
        if not len(seat):
            return seat, seat
        seat = seat[np.argsort(cluster[seat], kind="stable")]
        cluster, rows = cluster[seat], rows[seat]
        factors = self._condition.factors(view, rows, cluster)
        terms = self.costs(factors)
        weight = sum(terms.values(), np.zeros(len(rows))).round(9)  # Rounding error breaks no tie.
        order = np.lexsort((rows, -factors.connectivity, weight, cluster))
        order = order[(standing[seat] & (factors.connectivity > 0))[order]]
        decided, first, group = np.unique(cluster[order], return_index=True, return_inverse=True)
        winners = rows[order[first]]
        if view.explaining:
            shown = {name: -term[order] for name, term in terms.items()}
            view.explain(rule, rows[order], winners[group], -weight[order], shown)
        return decided, view.snapshot.keys[winners]

    def _confirm_members(self, view: View) -> None:
        """C_Clustering, C_Reply and C_Update take one frame, if HELLOs get through both ways; else again."""
        snapshot, seats, clusters = view.snapshot, self._roster.seats, self._roster.clusters
        invited = (clusters["open_ms"] <= snapshot.time_ms)[seats["cluster"]]
        joining = np.flatnonzero(invited & (seats["joined_ms"] == NEVER))
        if not self.exchange:
            seats["joined_ms"][joining] = snapshot.time_ms
            return
        cluster = seats["cluster"][joining]
        rows, heads = seats["row"][joining], snapshot.rows_of(clusters["head"][cluster])
        heard = in_touch(view, rows, heads, self._cycle_ms)
        frame_ends_ms = np.ceil((cluster[heard] + 1) * self._cycle_ms / len(clusters))
        seats["joined_ms"][joining[heard]] = snapshot.time_ms + frame_ends_ms

    def _assignment(self, view: View) -> Assignment:
        snapshot, seats = view.snapshot, self._roster.seats
        own = self._roster.clusters.take(seats["cluster"])
        rows, slot = seats["row"].copy(), seats["slot"].copy()  # The table may be asked for later.
        joined = (seats["joined_ms"] <= snapshot.time_ms) | (seats["key"] == own["head"])
        shown = np.where(joined, rows, NONE)
        head, cluster = np.full((2, len(view) + 1), NONE)  # The last place takes all that is not shown.
        rank = np.zeros(len(view) + 1, np.int64)
        head[shown], cluster[shown], rank[shown] = own["head"], own["id"], seats["key"] == own["backup"]

        def slot_table() -> Table:
            vehicle = np.append(snapshot.ids, "")[rows]
            return {"cluster": own["id"], "slot": slot, "vehicle": vehicle, "joined": joined}

        reach_m = self.head_range * view.rules.range_m if self.head_range > 1 else None
        return Assignment(
            head[:-1], cluster[:-1], backup_rank=rank[:-1], head_range_m=reach_m, tables={"slots": slot_table}
        )


def _still_discovering(view: View, waited_s: float) -> bool:
    """Stage 2 of section 3.2.1: tables are partial until everyone has had its turn to send a HELLO."""
    return round(1000 * ((view.neighbours.hello_period_s or 0) - waited_s)) > view.rules.interval_ms
