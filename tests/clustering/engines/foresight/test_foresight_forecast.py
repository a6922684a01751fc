"""Paths along routes, and link lifetimes from two of them."""

import dataclasses

import numpy as np
import pytest

import bridge
from clustering import Engine
from clustering.arrays import NONE, frozen
from clustering.engines.foresight.driving import STEP_S, Navigator
from clustering.engines.foresight.paths import Announcements, Forecast, Lifetimes, Paths
from clustering.engines.parts.kinematics import link_lifetime
from clustering.fleet import Fleet
from clustering.roads import Light, RoadNetwork, Signals
from tests.support import road_of, snapshot_of, view_of

# East for 500 m, then north for 500 m.
CORNER = RoadNetwork.of_segments([(0, 0), (500, 0), (500, 500)], [0, 1], [1, 2], speed=10 / 0.96)
LIT = dataclasses.replace(CORNER, connection_signal=np.array([0]), signal_start=np.array([0, 1]))


def drive(at, speed=10.0, light=None, navigator=None, fleet=None):
    """The path of one car on the first leg of the corner."""
    snapshot = snapshot_of({"car": (at, 0, speed, 0)}, fleet)
    signals = light and Signals(*(np.array([value]) for value in light))
    road = road_of(LIT if light else CORNER, [0], [at], [[0, 1]], signals)
    snapshot = dataclasses.replace(snapshot, road_ahead=road)
    driver = (navigator or Navigator(signals=bool(light))).advance(snapshot, 1.0)
    waypoints, trip_s = Forecast.of(snapshot, 150, np.array([True]), driver).complete()
    return waypoints[0], trip_s[0]


def straight(view):
    return Forecast.of(view.snapshot, 150, np.zeros(len(view), bool), None)


def lifetimes(view, forecast):
    return Lifetimes(view, forecast, view.neighbours.other).of(np.arange(len(view)))


def test_a_path_turns_with_the_route_and_stops_at_its_end():
    path, trip_s = drive(100)
    assert path[:8] == pytest.approx(np.array([(100 + 50 * step, 0) for step in range(8)]))
    assert path[12, 0] == 500
    assert 140 < path[12, 1] < 200  # The turn costs a few seconds.
    assert 90 < trip_s < 96
    assert path[-1].tolist() == [500, 500]


def test_a_red_light_delays_a_car_and_a_green_one_hardly_does():
    unlit = drive(480)[1]
    assert drive(480, light=(Light.RED, 30.0, 30.0, 30.0, 60.0))[1] > unlit + 20
    assert drive(480, light=(Light.GREEN, 30.0, 60.0, 30.0, 60.0))[1] == pytest.approx(unlit, abs=1)
    assert drive(480, light=(NONE, 30.0, 30.0, 30.0, 60.0))[1] == unlit


def test_a_queuing_car_stays_put_until_green():
    path, _ = drive(470, speed=0, light=(Light.RED, 30.0, 30.0, 30.0, 60.0))
    assert path[:7, 0] == pytest.approx(470)
    assert path[14, 1] > 100


def test_a_navigator_learns_its_drivers_pace():
    navigator, fleet = Navigator(signals=False), Fleet()
    paths = [drive(0, 12.0, navigator=navigator, fleet=fleet)[0] for _ in range(40)]
    assert paths[0][1, 0] == pytest.approx(10 * STEP_S)
    assert paths[-1][1, 0] == pytest.approx(12 * STEP_S, rel=0.01)


def test_a_link_lasts_about_until_the_gap_reaches_the_range():
    view = view_of({"a": (0, 0, -10, 0), "b": (0, 0, 10, 0)})
    assert lifetimes(view, straight(view)) == pytest.approx([10, 10], rel=0.2)


def test_a_link_ends_with_either_trip():
    view = view_of({"a": (0, 0), "b": (10, 0)})
    forecast = straight(view)
    forecast.paths.trip_s[:] = 500, 40
    assert lifetimes(view, forecast) == pytest.approx([40, 40], rel=0.1)


def test_an_old_path_is_read_further_on():
    paths = Paths(np.array([[(0.0, 0), (50, 0), (50, 50)]]), np.array([12.0])).later(2)
    assert paths.waypoints[0] == pytest.approx(np.array([(20, 0), (50, 20), (50, 50)]))
    assert paths.trip_s == 10


def test_a_stale_entry_holds_the_path_that_was_heard_and_not_the_present_one():
    announcements = Announcements()
    before = view_of({"a": (0, 0), "b": (100, 0, 10, 0)})
    announcements.hear(before, straight(before))
    now = view_of({"a": (0, 0), "b": (105, 0, 0, 0)})
    tables = dataclasses.replace(now.neighbours, heard_age_s=frozen(np.array([0.0, 1.0])))
    now = dataclasses.replace(now, neighbours=tables)
    heard, held = announcements.hear(now, straight(now))
    b_to_a, a_to_b = heard.paths.waypoints[held]
    assert b_to_a[:2, 0] == pytest.approx([110, 160])
    assert not a_to_b.any()


def test_routes_forecast_sumo_links_better_than_headings_do(tmp_path):
    seen = []

    class Recorder(Engine):
        needs = ("road", "signals")

        def start(self):
            self.navigator = Navigator(signals=True)

        def assign(self, view):
            snapshot, tables = view.snapshot, view.neighbours
            routed = Forecast.of(
                snapshot, 60, np.ones(len(view), bool), self.navigator.advance(snapshot, 1.0)
            )
            pairs = zip(
                snapshot.keys[tables.owner].tolist(), snapshot.keys[tables.other].tolist(), strict=True
            )
            guesses = np.column_stack((lifetimes(view, routed), np.minimum(link_lifetime(view), 60)))
            seen.append(dict(zip(pairs, guesses, strict=True)))
            return view.assignment(np.full(len(view), NONE))

    bridge.run("berlin", Recorder(), vehicles=60, duration=90, out=tmp_path / "run")
    errors = [
        guesses - next((ahead for ahead in range(60) if pair not in seen[instant + ahead]), 60)
        for instant in (20, 35, 50)
        for pair, guesses in seen[instant].items()
    ]
    by_route, by_heading = np.abs(errors).mean(axis=0)
    assert by_route < 0.6 * by_heading
