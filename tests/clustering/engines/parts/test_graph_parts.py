"""The baselines' shared parts, against naive versions and scikit-learn."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, laplacian
from sklearn.cluster import AffinityPropagation

from clustering.arrays import NONE
from clustering.engines.parts.affinity import Messages, exchange
from clustering.engines.parts.election import cover_size
from clustering.engines.parts.membership import join
from clustering.engines.parts.spectral import adjacency, eigengap_labels, pieces
from clustering.engines.parts.tables import LinkMemory, mutual, narrowed, same_direction
from clustering.engines.parts.timers import Period, Stopwatch
from clustering.registry import create_engine
from tests.support import World, view_of, wandering

seeds = given(st.integers(0, 10_000))
quick = settings(max_examples=10, deadline=None, derandomize=True)


def one_way_view(seed):
    view = view_of(next(wandering(seed, side=500)))
    return narrowed(view, np.random.default_rng(seed).random(len(view.neighbours.other)) < 0.7)


def pairs_of(view):
    return list(zip(view.neighbours.owner.tolist(), view.neighbours.other.tolist(), strict=True))


def views(seed, **rules):
    world = World(create_engine("lowest-id")[1], **rules)
    for vehicles in wandering(seed, instants=8):
        world.step(vehicles)
        yield world.outcome.view


@quick
@seeds
def test_mutual_and_same_direction(seed):
    view = one_way_view(seed)
    pairs, heading = pairs_of(view), view.snapshot.heading
    assert mutual(view).tolist() == [(far, near) in pairs for near, far in pairs]
    for angle in (45, 90, 135):
        expected = [np.cos(heading[near] - heading[far]) > np.cos(np.radians(angle)) for near, far in pairs]
        assert same_direction(view, angle).tolist() == expected


def test_a_queue_keeps_its_direction():
    view = view_of({"a": (0, 0, -5, 0), "b": (10, 0), "c": (20, 0)})
    view = dataclasses.replace(
        view, snapshot=dataclasses.replace(view.snapshot, heading=np.array([3.1, 3.1, 0]))
    )
    assert pairs_of(narrowed(view, same_direction(view, 90))) == [(0, 1), (1, 0)]


@quick
@seeds
def test_link_memory_follows_pairs_of_vehicles(seed):
    memory, expected = LinkMemory(), {}
    for view in views(seed):
        ids = view.snapshot.ids
        expected = {(ids[a], ids[b]): expected.get((ids[a], ids[b]), 0) + 1 for a, b in pairs_of(view)}
        values = memory.recall(view, 0)
        values += 1
        assert values.tolist() == list(expected.values())


def test_timers_count_simulated_time():
    slow, fast, watch = Period(2), Period(0.25), Stopwatch()
    seen = [
        (slow.ticks(view), fast.ticks(view), watch.seconds(view, instant != 2).max())
        for instant, view in enumerate(views(0, interval_ms=750))
    ]
    assert seen[:5] == [(1, 1, 0), (0, 3, 0.75), (0, 3, -np.inf), (1, 3, 0), (0, 3, 0.75)]
    assert [each[0] for each in seen[5:]] == [0, 1, 0]


@quick
@seeds
def test_joining_within_a_capacity(seed):
    view = one_way_view(seed)
    head = np.where(view.rows % 6 == 0, view.rows, NONE)
    expected = head.tolist()
    for row in np.flatnonzero(head == NONE):
        open_heads = [far for far in view.neighbours.of(row) if far % 6 == 0 and expected.count(far) < 3]
        apart = np.linalg.norm(view.snapshot.position - view.snapshot.position[row], axis=1)
        expected[row] = min(open_heads, key=apart.__getitem__, default=NONE)
    join(view, head, capacity=2)
    assert head.tolist() == expected


def test_cover_size_counts_the_isolated():
    assert cover_size(view_of({"a": (0, 0), "b": (150, 0), "c": (300, 0), "d": (900, 0)})) == 2


def propagate(view, preference, rounds, patience):
    tables = view.neighbours
    messages = Messages(*np.zeros((2, len(tables.other))), *np.zeros((2, len(view))))
    exchange(tables.start, tables.other, -tables.distance, preference, messages, 0.5, rounds, patience)
    return messages


@quick
@seeds
def test_messages_equal_the_textbook_updates(seed):
    view = view_of(next(wandering(seed, vehicles=8, side=250)))
    view = view_of(
        {
            name: p[:2]
            for name, p, n in zip("abcdefgh", view.snapshot.position, view.neighbours.degree, strict=True)
            if n
        }
    )
    s = dict(zip(pairs_of(view), -view.neighbours.distance, strict=True)) | {(i, i): -300 for i in view.rows}
    r, a = dict.fromkeys(s, 0.0), dict.fromkeys(s, 0.0)
    for _ in range(4):
        for i, j in s:
            r[i, j] = (r[i, j] + s[i, j] - max(a[h, k] + s[h, k] for h, k in s if h == i and k != j)) / 2
        for i, j in s:
            support = sum(max(0, r[h, k]) for h, k in s if k == j and h not in (i, j))
            a[i, j] = (a[i, j] + (support if i == j else min(0, r[j, j] + support))) / 2
    found = propagate(view, -300.0, 4, 4)
    assert np.r_[found.responsibility, found.own_responsibility] == pytest.approx(list(r.values()))
    assert np.r_[found.availability, found.own_availability] == pytest.approx(list(a.values()))


def test_there_is_an_exemplar_in_each_of_scikit_learns_clusters():
    """Its own exemplars can differ, because it moves them to the medoids afterwards."""
    rng = np.random.default_rng(1)
    points = np.repeat([(0, 0), (100, 0), (0, 100)], 7, axis=0) + rng.normal(0, 6, (21, 2))
    view = view_of({f"v{number:02}": point for number, point in enumerate(points)})
    alike = -np.linalg.norm(points[:, None] - points, axis=2)
    expected = AffinityPropagation(affinity="precomputed", preference=-100, random_state=0).fit(alike)
    found = np.flatnonzero(propagate(view, -100.0, 200, 15).evidence > 0)
    assert expected.labels_[found].tolist() == np.unique(expected.labels_).tolist() == [0, 1, 2]


@quick
@seeds
def test_the_eigengap_of_each_component_gives_its_clusters(seed):
    view = view_of(next(wandering(seed, vehicles=50, side=1000)))
    links, position = view.neighbours, view.snapshot.position
    weight = np.exp(-links.distance / 60)
    dense = np.zeros((50, 50))
    dense[links.owner, links.other] = weight
    labels = eigengap_labels(links, weight, position, 100, np.random.default_rng(0))
    count, component = connected_components(dense)
    for rows in (np.flatnonzero(component == each) for each in range(count)):
        assert adjacency(links, weight, rows).tolist() == dense[np.ix_(rows, rows)].tolist()
        if len(rows) == 1:
            assert labels[rows] == NONE
            continue
        spectrum = np.linalg.eigvalsh(laplacian(dense[np.ix_(rows, rows)], normed=True))
        assert len(set(labels[rows])) == np.argmax(np.diff(spectrum)[: len(rows) // 2]) + 1
        assert set(labels[rows]).isdisjoint(np.delete(labels, rows))


def test_a_large_component_is_cut_where_it_is_thin():
    along = [0, 1, 2, 3, 4, 5, 6, 206, 207, 208, 209]
    view = view_of({f"v{number:02}": (0, y) for number, y in enumerate(along)})
    found = pieces(view.neighbours, np.ones(len(view.neighbours.other)), view.snapshot.position, 8)
    assert sorted(rows.tolist() for rows in found) == [list(range(7)), [7, 8, 9, 10]]
