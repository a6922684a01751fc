"""Foresight's stages: announce a path, keep heads in office, elect where it pays, and join for long."""

from collections.abc import Collection

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Bools, Floats, Ints
from clustering.assignment import Assignment
from clustering.engine import Engine
from clustering.engines.foresight import choices
from clustering.engines.foresight.driving import STEP_S, Navigator
from clustering.engines.foresight.paths import Announcements, Lifetimes, Paths, straight_paths
from clustering.engines.parts.membership import join, keep_clusters, lonely_heads, member_counts
from clustering.seeds import share_of
from clustering.view import View

_UNKNOWN_TRIP_S = 120.0
_LONGEST_TRIP_S = 300.0
_STATE_BYTES = 4  # One each for the trip left, the best offer, the time waited and the member count.
_WAYPOINT_BYTES = 2  # The step from the last waypoint, in x and y.


class Foresight(Engine):
    """Forecasts link lifetimes from routes and signals, and clusters for the longest time together."""

    caution: float = Field(
        default=1.0, ge=0, le=100, description="Scales the next three: more lifetime for less coverage."
    )
    min_link: float = Field(default=3.0, ge=0, description="Shortest link to join by: s per unit of crowd.")
    head_price: float = Field(
        default=22.0, ge=0, description="Worth that a new head needs: s per unit of crowd."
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
        paths = self._forecast(view)
        lifetimes = Lifetimes(view, *self._announcements.hear(view, paths))
        trip_s = np.where(np.isinf(paths.trip_s), _UNKNOWN_TRIP_S, np.minimum(paths.trip_s, _LONGEST_TRIP_S))
        # A vehicle with many neighbours will soon get another chance, so it can ask for more.
        choosiness = self.caution * (1 + np.log1p(view.neighbours.degree))
        fit = trip_s >= self.min_trip * choosiness
        shortest_link = self.min_link * choosiness
        self._waited_s = view.snapshot.carry(self._waited_s, 0.0)

        head = keep_clusters(view)
        if self.recruit:
            _recruit(view, head, lifetimes, trip_s, np.flatnonzero(lonely_heads(view, head) & fit))
        head[lonely_heads(view, head)] = NONE
        needs = choices.Needs(
            np.zeros(len(view)), shortest_link, self._waited_s, trip_s, self.head_price * choosiness
        )
        _elect(view, head, lifetimes, needs, fit)
        _join(view, head, lifetimes, shortest_link)

        waiting = (head == NONE) & (view.neighbours.degree > 0)
        self._waited_s = (self._waited_s + view.rules.interval_s) * waiting
        return view.assignment(head, extra_hello_bytes=_hello_bytes(paths))

    def _forecast(self, view: View) -> Paths:
        """Along the route for vehicles that disclose one and are not parked; straight on for the others."""
        snapshot = view.snapshot
        if not self.disclosure:
            return straight_paths(snapshot, np.arange(len(view)), self.horizon)
        routed = snapshot.road.lane != NONE
        if self.disclosure < 1:
            self._discloses = snapshot.carry(self._discloses, False)
            for row in np.flatnonzero(snapshot.previous_row == NONE):
                draw = share_of(view.rules.seed, "disclosure", snapshot.ids[row])
                self._discloses[row] = draw < self.disclosure
            routed &= self._discloses
        paths = straight_paths(snapshot, np.flatnonzero(~routed), self.horizon)
        self._navigator.drive(snapshot, view.rules.interval_s, routed, *paths)
        return paths


def _recruit(view: View, head: Ints, lifetimes: Lifetimes, trip_s: Floats, lonely: Ints) -> None:
    """A head counts only while it has a member, and one member's change costs less than a head's."""
    tables, lifetime = view.neighbours, lifetimes.of(lonely)
    link = choices.recruit(tables.start, tables.other, lifetime, trip_s, lonely, head, member_counts(head))
    if view.explaining and (found := link != NONE).any():
        saved, link = lonely[found], link[found]
        view.explain("recruited by a lonely head", saved, saved, lifetime[link], chooser=tables.other[link])


def _elect(view: View, head: Ints, lifetimes: Lifetimes, needs: choices.Needs, fit: Bools) -> None:
    """Free vehicles and their nominees stand, if they are `fit`: far enough from the end of their trip."""
    start, other = view.neighbours.start, view.neighbours.other
    free, members = np.flatnonzero(head == NONE), member_counts(head)
    offer = choices.best_offers(start, other, lifetimes.of(free), free, head)
    stands = head == NONE
    stands[choices.nominate(start, other, lifetimes.of(free), free, offer, head, members)] = True
    standing = np.flatnonzero(stands & fit & (view.neighbours.degree > 0))
    lifetime = lifetimes.of(standing)
    np.maximum(offer, choices.best_offers(start, other, lifetime, standing, head), out=needs.offer)
    winner, terms = choices.elect(start, other, lifetime, standing, needs, head, members)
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


def _hello_bytes(paths: Paths) -> Floats:
    """A straight line follows from a plain HELLO. A route's waypoints stop at the end of the trip."""
    waypoints = np.minimum(np.ceil(paths.trip_s / STEP_S), paths.waypoints.shape[1] - 1)
    return _STATE_BYTES + _WAYPOINT_BYTES * np.where(np.isinf(paths.trip_s), 0.0, waypoints)
