import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.delivery_curves import REFERENCE, measure
from clustering.fleet import Fleet
from clustering.links.draws import due, mix, token, uniform, uniforms
from clustering.links.hellos import Audible, HelloTables
from clustering.links.propagation import Propagation
from clustering.links.radio import Jammer, Radio, Transceiver
from clustering.links.reception import level_of, path_loss_db
from clustering.links.sightlines import Sightlines
from clustering.links.tracing import trace
from clustering.links.walls import NO_WALLS, Walls
from clustering.view import Rules
from tests.support import snapshot_of, wandering

BLOCK = [(10, -20), (40, -20), (40, 20), (10, 20)]


def walls_of(*outlines):
    return Walls.of(np.vstack(outlines).astype(float), np.array([len(each) for each in outlines]))


def loss(walls, near, far):
    return walls.loss_db(np.array([(*near, 0.0)]), np.array([(*far, 0.0)]))[0]


def box(x, y, width, depth):
    return [(x, y), (x + width, y), (x + width, y + depth), (x, y + depth)]


def random_blocks(rng):
    return walls_of(
        *(box(*each) for each in np.c_[rng.uniform(0, 300, (15, 2)), rng.uniform(3, 60, (15, 2))])
    )


@pytest.mark.parametrize("setting", list(REFERENCE)[:-1])
def test_delivery_follows_the_published_curves_while_the_channel_is_under_half_busy(setting):
    delivery, busy = measure(setting)
    assert busy < 0.5
    assert np.abs(delivery - REFERENCE[setting]).mean() <= 0.03


def test_half_the_frames_are_sensed_at_288_m():
    assert 23 - path_loss_db(288.0) == pytest.approx(-85, abs=0.1)


@pytest.mark.parametrize("outline", [BLOCK, BLOCK[::-1], [*BLOCK, BLOCK[0]]])
@pytest.mark.parametrize(
    ("near", "far", "expected"),
    [
        ((0, 0), (50, 0), 2 * 9 + 0.4 * 30),
        ((25, -50), (25, 50), 2 * 9 + 0.4 * 40),
        ((1, -18), (49, 18), 2 * 9 + 0.4 * 37.5),  # A slope of 3 in 4, across 30 m.
        ((0, 0), (20, 0), 9 + 0.4 * 10),
        ((15, 0), (35, 0), 0.4 * 20),
        ((15, 0), (15, 0), 0),
        ((0, 25), (50, 25), 0),
        ((-5000, 0), (5000, 0), 30),
    ],
)
def test_building_loss_worked_out_on_paper(outline, near, far, expected):
    walls = walls_of(outline)
    assert loss(walls, near, far) == pytest.approx(expected, abs=1e-3)
    assert loss(walls, far, near) == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 10_000))
def test_building_loss_equals_clipping_each_box(seed):
    rng = np.random.default_rng(seed)
    boxes = np.c_[rng.uniform(0, 300, (15, 2)), rng.uniform(3, 60, (15, 2))]
    near, far = rng.uniform(-50, 400, (2, 600, 3)) * (1, 1, 0)
    expected = np.zeros(600)
    for corner, size in zip(boxes[:, :2], boxes[:, 2:], strict=True):
        shares = np.sort([(side - near[:, :2]) / (far - near)[:, :2] for side in (corner, corner + size)], 0)
        enter, leave = shares[0].max(axis=1), shares[1].min(axis=1)
        inside = np.maximum(np.minimum(leave, 1) - np.maximum(enter, 0), 0)
        crossed = (inside > 0) * ((enter > 0).astype(int) + (leave < 1))
        expected += 9 * crossed + 0.4 * inside * np.linalg.norm(far - near, axis=1)
    assert walls_of(*(box(*each) for each in boxes)).loss_db(near, far) == pytest.approx(expected, abs=0.01)


@given(st.integers(0, 10_000))
def test_a_trace_stops_early_only_past_its_limit(seed):
    rng = np.random.default_rng(seed)
    walls, position = random_blocks(rng), rng.uniform(-50, 400, (60, 3)) * (1, 1, 0)
    ends, limit = rng.integers(60, size=(600, 2), dtype=np.int32), rng.uniform(0, 80, 600)
    whole = walls.loss_db(position[ends[:, 0]], position[ends[:, 1]])
    found = trace(walls.first, walls.pieces, walls.cell_m, walls.locate(position), ends, limit)
    assert np.minimum(found, limit).tolist() == np.minimum(whole, limit).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_sightlines_are_marked_wherever_a_wall_crosses_them(seed):
    walls = random_blocks(np.random.default_rng(seed))
    bits, side, lines_per_cell, stretches_per_cell = Sightlines.of(walls, 400)
    expected, lines = np.zeros_like(bits), np.arange(bits.shape[2])
    for copy, fan in np.ndindex(bits.shape[:2]):
        pieces, slope = np.split(walls.pieces, 2)[copy], (fan + 0.5) / 64 - 1
        x, y = pieces[:, ::2].T.astype(float), pieces[:, 1::2].T.astype(float)
        a, b = (y + side / 2 - slope * (x - side / 2)) * lines_per_cell + 1
        piece, line = np.nonzero((a[:, None] < lines) != (b[:, None] < lines))
        along = x[0, piece] + (pieces[:, 2] - pieces[:, 0])[piece] * (line - a[piece]) / (b - a)[piece]
        stretch = (along * stretches_per_cell + 1).astype(np.uint32)
        np.bitwise_or.at(expected[copy, fan], (line, stretch // 32), 1 << stretch % 32)
    assert (bits == expected).all()


@given(st.integers(0, 10_000), st.integers(0, 80), st.sampled_from([0.0, 0.5, 1.0]))
def test_signals_do_not_depend_on_who_stood_still(seed, count, moving):
    rng = np.random.default_rng(seed)
    walls, position = random_blocks(rng), rng.uniform(-300, 700, (count, 3)) * (1, 1, 0.01)
    propagation, fleet, ids = (
        Propagation(23, -91, walls),
        Fleet(),
        np.array([f"{n:02}" for n in range(count)]),
    )
    for instant in range(3):
        position = position + rng.normal(0, 20, (count, 3)) * (rng.random((count, 1)) < moving)
        present = rng.random(count) < 0.9
        snapshot = fleet.snapshot(
            1000 * instant, ids[present].tolist(), position[present], 0 * position[present]
        )
        signals = propagation.signals(snapshot)
    anew = Fleet().snapshot(
        0, [f"{n:02}" for n in range(len(snapshot))], snapshot.position, snapshot.velocity
    )
    for found, expected in zip(signals, Propagation(23, -91, walls).signals(anew), strict=True):
        assert found.tolist() == expected.tolist()


def test_the_radio_takes_the_building_loss_off_the_signal():
    signals = Propagation(23, -91, walls_of(BLOCK)).signals(snapshot_of({"a": (0, 0), "b": (50, 0)}))
    assert signals.level.tolist() == level_of(23 - 30 - path_loss_db([50.0, 50.0])).tolist()


@pytest.mark.parametrize(("far_off", "most_wrong"), [(None, 0.0), (500, 0.02), (40_000, 0.0)])
def test_signals_agree_with_tracing_every_pair(far_off, most_wrong):
    """In the open; among blocks, where links go by the nearest sightline; on a map too large for those."""
    rng = np.random.default_rng(1)
    blocks = [box(x, y, 70, 70) for x in range(0, 500, 100) for y in range(0, 500, 100) if (x + y) % 300]
    walls = walls_of(*blocks, box(far_off, far_off, 9, 9)) if far_off else NO_WALLS
    position = rng.uniform(-150, 650, (200, 3)) * (1, 1, 0.01)
    propagation = Propagation(23, -91, walls)
    fleet, ids = Fleet(), [f"{number:03}" for number in range(-1, 200)]
    earlier = np.vstack([(0, 0, 0), position + 50 * rng.integers(2, size=(200, 1))])  # Half stand still.
    propagation.signals(fleet.snapshot(0, ids, earlier, 0 * earlier))
    start, other, level = propagation.signals(fleet.snapshot(1000, ids[1:], position, 0 * position))
    owner = np.repeat(np.arange(200), np.diff(start))
    assert (np.diff(owner * 200 + other) > 0).all()
    near, far = np.nonzero(~np.eye(200, dtype=bool))
    power = 23 - propagation.loss_db(position[near], position[far])
    found = np.zeros((200, 200))
    found[owner, other] = level
    wrong = np.abs(found[near, far] - level_of(power) * (power >= -91)) > 1
    assert np.count_nonzero(wrong & (np.abs(power + 91) > 0.05)) <= most_wrong * len(other)


def test_true_links_need_half_the_frames_both_ways():
    vehicles = {"a": (0, 0), "b": (250, 0), "c": (560, 0)}
    links, _ = Radio(Rules(), Transceiver()).connect(snapshot_of(vehicles))
    assert [links.of(row).tolist() for row in range(3)] == [[1], [0], []]
    assert links.distance.tolist() == [250, 250]
    jammed, _ = Radio(Rules(), Transceiver(), jammers=[Jammer((-100, 0, 0), 0.01)]).connect(
        snapshot_of(vehicles)
    )
    assert not len(jammed.other)


def test_delivery_falls_and_errors_rise_with_a_jammers_power():
    (vehicles,) = wandering(1, vehicles=80, instants=1, side=600)
    heard, errors = [], []
    for watts in (0, 0.01, 0.1, 1, 10, 100):
        radio = Radio(Rules(), Transceiver(), jammers=[Jammer((300, 300, 0), watts)])
        _, tables = radio.connect(snapshot_of(vehicles))
        heard.append(len(tables.other))
        errors.append(tables.hello_error_rate.mean())
    assert (np.diff(heard) < 0).all()
    assert (np.diff(errors) > 0).all()


def test_an_entry_keeps_the_last_heard_state_until_three_hellos_are_missed():
    radio, fleet = Radio(Rules(), Transceiver()), Fleet()
    radio.connect(snapshot_of({"a": (0, 0), "b": (10, 0, 3, 0), "c": (0, 10)}, fleet))
    for second in (1, 2, 3):
        links, tables = radio.connect(snapshot_of({"a": (0, 0), "b": (2000, 0)}, fleet, 1000 * second))
        assert not len(links.other)
        if second < 3:
            assert tables.of(0).tolist() == [1]
            assert (tables.position[0, 0], tables.velocity[0, 0], tables.age_s[0]) == (10, 3, second)
            assert tables.departed.tolist() == [[0, 2], [1, 2]]
    assert not len(tables.other)
    assert not len(tables.departed)


@pytest.mark.parametrize("interval_ms", [250, 1000])
def test_tables_equal_a_dictionary_of_what_was_heard(interval_ms):
    radio, fleet, last = Radio(Rules(interval_ms=interval_ms), Transceiver()), Fleet(), {}
    radio.connect(snapshot_of({}, fleet, -interval_ms))
    for instant, vehicles in enumerate(wandering(2, instants=20)):
        snapshot = snapshot_of(vehicles, fleet, instant * interval_ms)
        _, tables = radio.connect(snapshot)
        keys, now = snapshot.keys.tolist(), snapshot.time_s
        pairs = [(keys[row], keys[far]) for row, far in zip(tables.owner, tables.other, strict=True)]
        for pair, far, age in zip(pairs, tables.other, tables.age_s, strict=True):
            if age == 0:
                last[pair] = now, snapshot.position[far, 0]
        live = sorted(pair for pair, (when, _) in last.items() if now - when < 3 and pair[0] in keys)
        assert pairs == [pair for pair in live if pair[1] in keys]
        assert tables.position[:, 0].tolist() == [last[pair][1] for pair in pairs]
        departed = sorted((keys[row], key) for row, key in tables.departed.tolist())
        assert departed == [pair for pair in live if pair[1] not in keys]
    assert departed


@given(st.integers(0, 10_000), st.sampled_from([0.4, 1, 2.5]), st.sampled_from([0.05, 0.5, 1]))
def test_tables_follow_each_hellos_own_draw_as_links_come_and_go(seed, rate_hz, share):
    rng, fleet, last = np.random.default_rng(seed), Fleet(), {}
    hellos = HelloTables(rate_hz, 3, 1000, seed)
    for second, vehicles in enumerate(wandering(seed, vehicles=12, instants=6)):
        snapshot = snapshot_of(vehicles, fleet, 1000 * second)
        keys, count = snapshot.keys, len(snapshot)
        near, far = np.nonzero((rng.random((count, count)) < share) & ~np.eye(count, dtype=bool))
        delivery, sensed = np.sort(rng.random((2, len(far)), np.float32), axis=0)
        start = np.searchsorted(near, np.arange(count + 1))
        tables = hellos.update(snapshot, Audible(start, far.astype(np.int32), delivery, sensed))
        sent = due(uniforms(token(seed, "hello phase"), keys), rate_hz, 1000 * second, 1000)
        state, counts = mix(token(seed, "hellos"), 1000 * second), np.zeros((count, 2))
        for row, sender, decodes, senses in zip(near, far, delivery, sensed, strict=True):
            for hello in range(sent[sender]):
                draw = np.float64(uniform(mix(state, keys[row]), keys[sender] * sent.max() + hello))
                counts[row] += draw < senses, decodes <= draw < senses
                if draw < decodes:
                    last[keys[row], keys[sender]] = second
        live = [(*pair, second - when) for pair, when in last.items() if second - when < 3]
        entries = zip(keys[tables.owner], keys[tables.other], tables.age_s, strict=True)
        assert list(entries) == sorted(entry for entry in live if entry[0] in keys and entry[1] in keys)
        apart = np.linalg.norm(tables.position - snapshot.position[tables.owner], axis=1)
        np.testing.assert_allclose(tables.distance, apart)
        if second == 0:
            assert tables.hello_error_rate == pytest.approx(counts[:, 1] / np.maximum(counts[:, 0], 1))


def test_loading_the_radios_kernels_does_not_import_scipy():
    """A kernel that calls `array.max()` or the like would, which doubles the radio's start-up."""
    program = """
import sys, numpy as np
from clustering.fleet import Fleet
from clustering.links.radio import Radio, Transceiver
from clustering.links.walls import Walls
from clustering.view import Rules
walls = Walls.of(np.array([(9.0, -9), (19, 0), (9, 9)]), np.array([3]))
position = np.array([(0.0, 0, 0), (30, 0, 0)])
Radio(Rules(), Transceiver(), walls).connect(Fleet().snapshot(0, ["a", "b"], position, 0 * position))
sys.exit(2 * ("scipy.linalg" in sys.modules))
"""
    assert 0 in (subprocess.run([sys.executable, "-c", program]).returncode for _ in ("compile", "load"))
