"""Foresight's stages: announce a path, keep heads in office, elect where it pays, and join for long."""

from collections.abc import Collection

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.foresight import choices
from clustering.engines.foresight.driving import Navigator
from clustering.engines.foresight.paths import Announcements, Forecast, Lifetimes
from clustering.engines.parts.membership import join, keep_clusters, lonely_heads, member_counts
from clustering.seeds import share_of
from clustering.view import View

_TUNED_RANGE_M = 200.0
_STATE_BYTES = 4  # One each for the trip left, the best offer, the time waited and the member count.
_WAYPOINT_BYTES = 2  # The step from the last waypoint, in x and y.


class Foresight(Engine):
    """Forecasts link lifetimes from routes and signals, and clusters for the longest time together."""

    caution: float = Field(
        default=1.0, ge=0, le=100, description="Scales the next three: more lifetime for less coverage."
    )
    min_link: float = Field(default=2.7, ge=0, description="Shortest link to join by: s per unit of crowd.")
    head_price: float = Field(
        default=23.0, ge=0, description="Worth that a new head needs: s per unit of crowd."
    )
    min_trip: float = Field(
        default=10.0, ge=0, description="Trip that a head needs left: s per unit of crowd."
    )
    horizon: float = Field(
        default=150.0, ge=10, le=600, description="Seconds of path that a vehicle forecasts."
    )
    disclosure: float = Field(default=1.0, ge=0, le=1, description="Share of vehicles that disclose a route.")
    signals: bool = Field(default=True, description="Forecast the waits at traffic lights.")
    recruit: bool = Field(default=True, description="A head that loses its last member takes another.")

    @property
    def needs(self) -> Collection[str]:
        if not self.disclosure:
            return ()
        return ("road", "signals") if self.signals else ("road",)

    def start(self) -> None:
        self._navigator = Navigator(self.signals)
        self._announcements = Announcements()
        self._discloses = np.empty(0, np.bool_)
        self._waited_s = np.empty(0)

    def assign(self, view: View) -> Assignment:
        snapshot = view.snapshot
        routed = self._routed(view)
        drive = self._navigator.advance(snapshot, view.rules.interval_s) if self.disclosure else None
        forecast = Forecast.of(snapshot, self.horizon, routed, drive)
        lifetimes = Lifetimes(view, *self._announcements.hear(view, forecast))
        choosiness = self._choosiness(view)
        shortest_link, shortest_trip = self.min_link * choosiness, self.min_trip * choosiness
        waited_s = snapshot.carry(self._waited_s, 0.0)

        head = keep_clusters(view)
        if self.recruit:
            _recruit(view, head, lifetimes, shortest_trip)
        head[lonely_heads(view, head)] = NONE
        needs = choices.Needs(shortest_link, shortest_trip, self.head_price * choosiness, waited_s)
        _elect(view, head, lifetimes, needs)
        _join(view, head, lifetimes, shortest_link)

        self._waited_s = (waited_s + view.rules.interval_s) * ((head == NONE) & (view.neighbours.degree > 0))
        path_bytes = _WAYPOINT_BYTES * (forecast.paths.waypoints.shape[1] - 1)
        return view.assignment(head, extra_hello_bytes=_STATE_BYTES + path_bytes * routed)

    def _choosiness(self, view: View) -> Floats:
        """(N,) a vehicle in a crowd soon gets another chance, so it asks for more; on a short range, less."""
        crowd = 1 + np.log1p(view.neighbours.degree)
        return np.asarray(self.caution * min(view.rules.range_m / _TUNED_RANGE_M, 1.0) * crowd)

    def _routed(self, view: View) -> Bools:
        """(N,) the vehicles that disclose a route and are not parked."""
        snapshot = view.snapshot
        if not self.disclosure:
            return np.zeros(len(view), np.bool_)
        self._discloses = snapshot.carry(self._discloses, True)
        if self.disclosure < 1:
            for row in np.flatnonzero(snapshot.previous_row == NONE):
                draw = share_of(view.rules.seed, "disclosure", snapshot.ids[row])
                self._discloses[row] = draw < self.disclosure
        return np.asarray(self._discloses & (snapshot.road.lane != NONE))


def _recruit(view: View, head: Ints, lifetimes: Lifetimes, shortest_trip: Floats) -> None:
    """Find each lonely head a member: that costs less than losing the head."""
    tables, lonely = view.neighbours, np.flatnonzero(lonely_heads(view, head))
    lifetime, trip_s = lifetimes.of(lonely), lifetimes.trips(lonely)
    lonely = lonely[trip_s[lonely] >= shortest_trip[lonely]]
    link = choices.recruit(tables.start, tables.other, lifetime, trip_s, lonely, head, member_counts(head))
    if view.explaining and (found := link != NONE).any():
        saved, link = lonely[found], link[found]
        view.explain("recruited by a lonely head", saved, saved, lifetime[link], chooser=tables.other[link])


def _elect(view: View, head: Ints, lifetimes: Lifetimes, needs: choices.Needs) -> None:
    """Free vehicles and their nominees stand, unless they are near the end of their trip."""
    graph, members = (view.neighbours.start, view.neighbours.other), member_counts(head)
    stands = (head == NONE) & (view.neighbours.degree > 0)
    free, offer = np.flatnonzero(stands), np.zeros(len(view))
    choices.hear_offers(*graph, lifetimes.of(free), free, head, offer)
    stands[choices.nominate(*graph, lifetimes.of(free), free, offer, head, members)] = True
    standing = np.flatnonzero(stands)
    lifetime, trip_s = lifetimes.of(standing), lifetimes.trips(standing)
    standing = standing[trip_s[standing] >= needs.shortest_trip[standing]]
    choices.hear_offers(*graph, lifetime, standing, head, offer)
    winner, terms = choices.elect(*graph, lifetime, standing, needs, trip_s, offer, head, members)
    if view.explaining and (stood := terms[:, 0] > 0).any():
        rows, terms = standing[stood], terms[stood]
        named = dict(zip(choices.TERMS, terms.T, strict=True))
        view.explain("worth as a head", rows, winner[rows], terms.sum(axis=1), named)


def _join(view: View, head: Ints, lifetimes: Lifetimes, shortest_link: Floats) -> None:
    """Each free vehicle takes its longest-lasting link to a head, unless even that is too short."""
    lifetime = lifetimes.of(np.flatnonzero(head == NONE))

    def lasting(chooser: Ints, link: Ints) -> Floats:
        return np.where(lifetime[link] > shortest_link[chooser], lifetime[link], -np.inf)

    join(view, head, lasting, "join by link lifetime")
    # A winner can lose all its voters to later winners. It then looks for a head like anyone else.
    if (deserted := lonely_heads(view, head)).any():
        head[deserted] = NONE
        join(view, head, lasting, "join by link lifetime")
