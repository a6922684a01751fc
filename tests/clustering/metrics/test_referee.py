import math
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import Assignment, Engine
from clustering.metrics.referee import REASONS
from tests.support import World


class Scripted(Engine):
    """Claims what the test says: {id: head id} for each instant."""

    def __init__(self, script):
        self.script, self.key_of = list(script), {}

    def assign(self, view):
        self.key_of.update(zip(view.snapshot.ids, view.snapshot.keys, strict=True))
        claim = self.script.pop(0)
        return Assignment(np.array([self.key_of.get(claim.get(name), -1) for name in view.snapshot.ids], int))


def random_story(seed):
    """Per instant: positions, claims (some under heads that have left) and who teleported."""
    rng = np.random.default_rng(seed)
    place, claim, seen, story = {}, {}, [], []
    for _ in range(rng.integers(1, 14)):
        place = {name: xy + rng.normal(0, 40, 2) for name, xy in place.items() if rng.random() > 0.1}
        for _ in range(rng.integers(0, 4)):
            seen.append(f"v{len(seen):02}")
            place[seen[-1]] = rng.uniform(0, 400, 2)
        heads = [name for name in place if rng.random() < (0.85 if claim.get(name) == name else 0.15)]
        allowed = [None, *heads, *heads, *[name for name in seen if name not in place][:1]]
        claim = {
            name: claim[name]
            if name in claim and claim[name] in allowed and rng.random() < 0.8
            else allowed[rng.integers(len(allowed))]
            for name in place
        } | {name: name for name in heads}
        story.append((place, claim, [name for name in place if rng.random() < 0.05]))
    return story


def counted(place, claim, max_hops):
    under = {}
    for head in (name for name in place if claim[name] == name):
        reached = {head}
        for _ in range(max_hops):
            cluster = (name for name in place if claim[name] == head)
            reached |= {
                name for name in cluster if any(math.dist(place[name], place[r]) <= 200 for r in reached)
            }
        under |= dict.fromkeys(reached, head) if len(reached) > 1 else {}
    return under


def spells_of(story, tables):
    """(vehicle, is head, length, last instant) of each spell."""
    spells = []
    for name in {name for table in tables for name in table}:
        jumps = np.cumsum([name in teleported for _, _, teleported in story])
        for (head, _), run in groupby(range(len(story)), lambda t: (tables[t].get(name), jumps[t])):  # noqa: B023
            instants = list(run)
            spells += [(name, head == name, len(instants), instants[-1])] if head else []
    return spells


def naive_summary(story, max_hops, interval):
    def mean(total, count):
        return total / count if count else math.nan

    instants, samples = len(story), sum(len(place) for place, _, _ in story)
    figures = {"vehicles": samples / instants}
    for prefix, tables in (
        ("claimed_", [claim for _, claim, _ in story]),
        ("", [counted(place, claim, max_hops) for place, claim, _ in story]),
    ):
        spells = spells_of(story, tables)
        heads, members = ([spell for spell in spells if spell[1] == role] for role in (True, False))
        head_samples, member_samples = (sum(spell[2] for spell in group) for group in (heads, members))
        figures |= {
            f"{prefix}heads": head_samples / instants,
            f"{prefix}coverage": mean(head_samples + member_samples, samples),
            f"{prefix}head_lifetime_s": mean(head_samples * interval, len(heads)),
            f"{prefix}member_lifetime_s": mean(member_samples * interval, len(members)),
        }
    ended = [spell for spell in spells if spell[3] < instants - 1]
    lost = [s for s in ended if s[1] and s[0] in story[s[3] + 1][0] and s[0] not in story[s[3] + 1][2]]
    return figures | {
        "isolated": (samples - head_samples - member_samples) / instants,
        "head_changes_per_s": sum(spell[1] for spell in ended) / (instants * interval),
        "changes_per_vehicle_min": mean(len(ended), samples * interval / 60),
        "head_losses_per_head_min": mean(len(lost), head_samples * interval / 60),
        "head_time_per_vehicle_s": mean(head_samples * interval, len({spell[0] for spell in heads})),
        "member_time_per_vehicle_s": mean(member_samples * interval, len({spell[0] for spell in members})),
        "stability": figures["head_lifetime_s"] / (instants * interval),
    }


@given(st.integers(0, 2**20), st.integers(1, 3), st.integers(0, 4), st.sampled_from([500, 1000, 3000]))
def test_the_referee_equals_a_naive_one(seed, max_hops, warmup, interval_ms):
    for story in map(random_story, range(seed, seed + 5)):
        skipped = min(warmup, len(story) - 1)
        world = World(Scripted(claim for _, claim, _ in story), max_hops=max_hops, interval_ms=interval_ms)
        for instant, (place, _, teleported) in enumerate(story):
            world.fleet.teleport(teleported)
            world.step(place, measured=instant >= skipped)
        expected = naive_summary(story[skipped:], max_hops, interval_ms / 1000)
        assert world.summary() == pytest.approx(expected, nan_ok=True)


def test_a_lone_head_and_a_distant_member_count_only_as_claimed():
    world = World(Scripted([{"a": "a", "b": "a"}] * 2))
    for _ in range(2):
        world.step({"a": (0, 0), "b": (2000, 0)})
    summary = world.summary()
    assert (summary["heads"], summary["coverage"], summary["isolated"]) == (0, 0, 2)
    assert math.isnan(summary["head_lifetime_s"])
    assert (summary["claimed_coverage"], summary["claimed_head_lifetime_s"]) == (1, 2)


@pytest.mark.parametrize(
    ("place", "claim", "reasons"),
    [
        ({"h": (0, 0)}, {"h": "h"}, {"h": "out_of_range", "m": "left"}),
        ({"m": (50, 0)}, {"m": "h"}, {"h": "left", "m": "head_left"}),
        ({"h": (0, 0), "m": (250, 0)}, {"h": "h", "m": "h"}, {"h": "out_of_range", "m": "out_of_range"}),
        ({"h": (0, 0), "m": (250, 0)}, {}, {"h": "out_of_range", "m": "out_of_range"}),
        ({"h": (0, 0), "m": (50, 0)}, {"h": "m", "m": "m"}, {"h": "replaced", "m": "replaced"}),
    ],
)
def test_why_spells_end(place, claim, reasons):
    world = World(Scripted([{"h": "h", "m": "h"}] * 2 + [claim]))
    world.step({"h": (0, 0), "m": (50, 0)}, measured=False)
    world.step({"h": (0, 0), "m": (50, 0)})
    world.step(place)
    ended = world.outcome.refereed_spells
    names = world.fleet.ids_of(ended.spells.vehicle)
    assert {name: REASONS[reason] for name, reason in zip(names, ended.reason, strict=True)} == reasons
    assert ended.began_earlier.all()
    assert (ended.spells.begin_ms.tolist(), ended.spells.end_ms) == ([1000, 1000], 2000)
    assert ended.position[:, 0].tolist() == [0, 50]
