import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.direct import Direct
from clustering.engines.fixed_kmeans import FixedKmeans
from clustering.fleet import Fleet
from clustering.network import access_cell as cell
from clustering.network.access import Uplink
from clustering.network.access_channel import Channel, ChannelRules, Report
from clustering.network.faults import Failure, Faults
from clustering.step import Arena
from clustering.view import Rules
from tests.support import First, World


def play(rules, times_ms, end_ms, seed=1):
    channel = Channel(rules, seed)
    for sender, time_ms in enumerate(times_ms):
        channel.offer(Report(time_ms, sender, 264, 345.6, 1e-9))
    channel.run(0, end_ms)
    return channel


@pytest.mark.parametrize("devices", [10, 54, 150])
def test_one_shot_matches_the_closed_forms(devices):
    shots, miss = 400, 1 - 1 / 54
    tally = play(ChannelRules(tries=1), np.repeat(5 * np.arange(shots), devices).tolist(), 5 * shots).tally
    lone = devices * miss ** (devices - 1)
    assert tally.lone_preambles / shots == pytest.approx(lone, abs=0.5)
    assert tally.collided_preambles / shots / 54 == pytest.approx(1 - miss**devices - lone / 54, abs=0.006)


# TR 37.868's figures as recalled: collision %, success %, mean preambles.
@pytest.mark.parametrize(
    ("burst", "devices", "collision", "success", "preambles"),
    [
        (False, 5000, 0.01, 100, 1.43),
        (False, 10_000, 0.03, 100, 1.45),
        (False, 30_000, 0.22, 100, 1.50),
        (True, 5000, 0.45, 100, 1.56),
        (True, 10_000, 1.98, 100, 1.77),
        (True, 30_000, 47.76, 29.5, 3.49),
    ],
)
def test_the_rows_of_tr_37_868(burst, devices, collision, success, preambles):
    rng, span_ms = np.random.default_rng(1), 10_000 if burst else 60_000
    times_ms = span_ms * (rng.beta(3, 4, devices) if burst else rng.random(devices))
    tally = play(ChannelRules(blocks=25), times_ms.astype(int).tolist(), span_ms + 1000).tally
    measured = 100 * tally.collided_preambles / (span_ms / 5 * 54)
    assert measured == pytest.approx(collision, abs=min(5, 0.01 + collision / 4))
    assert 100 * tally.delivered / devices == pytest.approx(success, abs=3 if success < 100 else 0.05)
    assert tally.connection_tries / tally.connections == pytest.approx(preambles, rel=0.05)


@given(st.integers(0, 300), st.integers(1, 6), st.integers(1, 10), st.booleans(), st.integers(1, 60))
def test_reports_are_conserved_and_blocks_bounded(count, blocks, tries, grant_collided, periods):
    rules = ChannelRules(blocks=blocks, tries=tries, grant_collided=grant_collided)
    channel = play(rules, range(count), 5 * periods)
    tally = channel.tally
    assert tally.delivered + tally.lost + channel.waiting == count
    assert tally.blocks <= 4 * blocks * periods
    channel.run(5 * periods, 5000)
    assert channel.waiting == 0
    assert tally.blocks >= 3 * tally.connections


def test_granting_collided_preambles_wastes_blocks():
    lost, granted = (
        play(ChannelRules(preambles=1, tries=1, grant_collided=grant), [0] * 20, 100).tally
        for grant in (False, True)
    )
    assert (lost.lost, lost.blocks, granted.lost, granted.blocks) == (20, 0, 20, 1)


def test_the_link_budget_by_hand():
    snr = 10 ** ((23 - 91.533 + 121.45) / 10)  # Friis loses 91.533 dB over 1 km at 900 MHz.
    kilometre = np.array([1000.0])
    assert cell.joules_per_bit(kilometre) == pytest.approx(0.19953 / 180e3 / math.log2(1 + snr), rel=1e-4)
    assert cell.block_bits(kilometre) == pytest.approx(345.6)
    assert cell.block_bits(kilometre * 300) < 100
    sizes = cell.report_sizes(np.random.default_rng(1), 50_000)
    assert (sizes.min(), sizes.max(), round(sizes.mean())) == (20, 200, 33)


def run(engine, vehicles, hold_ms=0, **rules):
    uplink = Uplink(Rules(**rules), ChannelRules(), period_ms=500, hold_ms=hold_ms, station=(0, 1000))
    world = World(engine, observers=[uplink], **rules)
    for _ in range(40):
        world.step(vehicles)
    return world.summary()


def test_a_holding_head_shares_accesses_but_not_with_members_out_of_range():
    near, apart = ({f"v{n}": (n * gap, 0) for n in range(10)} for gap in (10, 500))
    held = run(First(), near, hold_ms=500)
    assert held["reports_per_access"] == pytest.approx(11, abs=1)
    assert held["bits_per_block"] > 2 * run(Direct(), near)["bits_per_block"]
    cut_off = run(First(), apart, hold_ms=500)
    assert cut_off["reports_per_access"] == 1
    assert cut_off["uplink_delay_s"] < 0.05


def test_every_hop_costs_energy():
    chain = {"a": (0, 0), "b": (150, 0), "c": (300, 0)}
    relayed = run(First(), chain, max_hops=2)
    hop, uplink = cell.joules_per_bit(np.array([150.0, 1000.0]))
    bits = relayed["uplink_throughput_kbps"] * 40_000
    assert relayed["uplink_energy_j"] == pytest.approx(bits * (uplink + (0 + 1 + 2) / 3 * hop), rel=0.04)


def test_what_a_failed_head_holds_is_lost():
    uplink = Uplink(Rules(), ChannelRules(), period_ms=1000, hold_ms=5000, station=(0, 1000))
    world = World(First(), observers=[Faults(Failure(3000, heads=1)), uplink])
    for _ in range(10):
        world.step({"a": (0, 0), "b": (10, 0)})
    # Three reports of each were with the head; the member then sends seven by itself.
    assert world.summary()["access_success"] == pytest.approx(7 / 13)


def test_a_failed_head_that_sleeps_wakes_for_nobody():
    fleet, place = Fleet(), np.array([(0.0, 0, 0), (10, 0, 0), (20, 0, 0)])
    uplink = Uplink(Rules(interval_ms=100), ChannelRules(), hold_ms=60_000)
    observers = [Faults(Failure(0, vehicles=("b",))), uplink]
    arena = Arena({"fixed": FixedKmeans()}, Rules(interval_ms=100), observers=lambda _: observers)
    ids = ["a", "b", "c"]  # "b" is in the middle, so it is the head.
    for number, awake in enumerate([[0, 1, 2], [0, 2], [], []]):
        sizes = {cell.REPORT_BYTES: np.full(len(awake), 20 * number)}
        names, still = [ids[device] for device in awake], np.zeros((len(awake), 3))
        snapshot = fleet.snapshot(100 * number, names, place[awake], still, columns=sizes)
        arena.step(cell.CellSnapshot(**vars(snapshot), registered=place))
    summary = arena.summary()["fixed"]
    assert (summary["access_success"], summary["reports_per_access"]) == (1, 1)
