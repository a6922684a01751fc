"""Routes over the clusters that count: member, head, then gateways, heads or roadside units.

Row N, one past the last vehicle, stands for all the roadside units, which are wired together. A link's cost
is its expected number of transmissions.
"""

import math
from typing import NamedTuple

import numpy as np

from clustering.arrays import NONE, Floats, Ints, frozen, kernel
from clustering.links.disc import within
from clustering.links.graph import LEAST_DELIVERY, LossyLinks, find_link
from clustering.metrics.verdict import Verdict
from clustering.nearest import nearest
from clustering.view import Rules

_PATH_LOSS_EXPONENT = 4


class Hops(NamedTuple):
    """Links in use, as parallel arrays."""

    sender: Ints
    receiver: Ints
    delivery: Floats
    power: Floats
    """As a multiple of the usual."""


def find_routes(verdict: Verdict, rules: Rules, sink: Ints) -> tuple[Ints, Hops]:
    """Each vehicle's way to its (N,) `sink` row: hops `start[i]:start[i + 1]`, none if there is no way."""
    links = verdict.links
    delivery = links.delivery if isinstance(links, LossyLinks) else frozen(np.ones(len(links.other)))
    uplink, climb = _climbs(links.start, links.other, delivery, verdict.relay)
    near, far, share = _gateways(
        links.start, links.other, delivery, verdict.head, climb, np.argsort(verdict.head, kind="stable")
    )
    kinds = [Hops(near, far, share, np.ones(len(near))), *_head_links(verdict, rules)]
    kinds += _roadside_links(verdict, rules)
    bridges = Hops(*map(np.concatenate, zip(*kinds, strict=True)))
    head, relay = np.append(verdict.head, len(sink)), np.append(verdict.relay, NONE)
    cost = climb[bridges.sender] + 1 / bridges.delivery + climb[bridges.receiver]
    # Traffic that stays inside its cluster needs no search.
    targets = np.unique(head[sink][(head[sink] != verdict.head) & (head[sink] != NONE)])
    leave_by = _search(head[bridges.sender], head[bridges.receiver], cost, targets, len(head))
    tree = np.searchsorted(targets, head[sink])
    start, sender, receiver, bridge = _walk(
        head, relay, sink, tree, leave_by, bridges.sender, bridges.receiver
    )
    member = np.where(relay[sender] == receiver, sender, receiver)
    share = np.where(bridge == NONE, uplink[member], np.append(bridges.delivery, 1.0)[bridge])
    return start, Hops(sender, receiver, share, np.append(bridges.power, 1.0)[bridge])


def _head_links(verdict: Verdict, rules: Rules) -> list[Hops]:
    """Links at the power that stretches the nominal range to the engine's `head_range_m`."""
    reach = verdict.assignment.head_range_m
    if reach is None:
        return []
    heads, position = np.flatnonzero(verdict.is_head), verdict.snapshot.position
    pairs = within(position[heads], reach)
    near, far = heads[pairs.owner], heads[pairs.other]
    power = max(reach / rules.range_m, 1.0) ** _PATH_LOSS_EXPONENT
    return [_usable(verdict, near, far, position[far], power)]


def _roadside_links(verdict: Verdict, rules: Rules) -> list[Hops]:
    """Each head's links, up and down, with the nearest unit that covers it."""
    heads, placed = np.flatnonzero(verdict.is_head), verdict.assignment.roadside
    fixed = rules.roadside
    groups = [(fixed.position[fixed.range_m == reach], reach) for reach in np.unique(fixed.range_m)]
    if placed is not None and len(placed):
        groups.append((np.asarray(placed, np.float64), rules.range_m))
    found = []
    for units, reach in groups:
        unit, square = nearest(verdict.snapshot.position[heads], units)
        covered = square <= reach**2
        near, _, share, power = _usable(verdict, heads[covered], heads[covered], units[unit[covered]], 1.0)
        wired = np.full(len(near), len(verdict.head))
        found += [Hops(near, wired, share, power), Hops(wired, near, share, power)]
    return found


def _usable(verdict: Verdict, near: Ints, far: Ints, far_position: Floats, power: float) -> Hops:
    share = np.ones(len(near))
    if isinstance(verdict.links, LossyLinks):
        share = verdict.links.assess(near, far, far_position, 10 * math.log10(power))
    good = share >= LEAST_DELIVERY
    return Hops(near[good], far[good], share[good], np.full(np.count_nonzero(good), power))


@kernel
def _climbs(start: Ints, other: Ints, delivery: Floats, relay: Ints) -> tuple[Floats, Floats]:
    """(N + 1,) the delivery of each member's link to its relay, and the cost of its way to its head."""
    uplink, climb = np.ones(len(relay) + 1), np.zeros(len(relay) + 1)
    for row in range(len(relay)):
        if relay[row] != NONE:
            uplink[row] = delivery[find_link(start, other, row, relay[row])]
    for row in range(len(relay)):
        step = row
        while relay[step] != NONE:
            climb[row] += 1 / uplink[step]
            step = relay[step]
    return uplink, climb


@kernel
def _gateways(
    start: Ints, other: Ints, delivery: Floats, head: Ints, climb: Floats, by_head: Ints
) -> tuple[Ints, Ints, Floats]:
    """For each ordered pair of clusters that touch, the link on the cheapest way from head to head."""
    near, far = np.empty(len(other), np.int64), np.empty(len(other), np.int64)
    share, least = np.empty(len(other)), np.empty(len(head))
    seen_from, place = np.full(len(head), NONE), np.empty(len(head), np.int64)
    count = 0
    for row in by_head:
        for link in range(start[row], start[row + 1] if head[row] != NONE else 0):
            beyond = head[other[link]]
            if beyond == NONE or beyond == head[row]:
                continue
            if seen_from[beyond] != head[row]:
                seen_from[beyond], place[beyond], least[beyond] = head[row], count, np.inf
                count += 1
            cost = climb[row] + 1 / delivery[link] + climb[other[link]]
            if cost < least[beyond]:
                least[beyond], kept = cost, place[beyond]
                near[kept], far[kept], share[kept] = row, other[link], delivery[link]
    return near[:count], far[:count], share[:count]


@kernel
def _search(origin: Ints, beyond: Ints, cost: Floats, targets: Ints, rows: int) -> Ints:
    """Bellman-Ford: for each target and head, the bridge by which the cheapest way leaves, or NONE."""
    leave_by = np.full((len(targets), rows), NONE)
    for tree in range(len(targets)):
        left = np.full(rows, np.inf)
        left[targets[tree]] = 0.0
        improved = True
        while improved:
            improved = False
            for bridge in range(len(cost)):
                if left[beyond[bridge]] + cost[bridge] < left[origin[bridge]]:
                    left[origin[bridge]] = left[beyond[bridge]] + cost[bridge]
                    leave_by[tree, origin[bridge]] = bridge
                    improved = True
    return leave_by


@kernel
def _walk(
    head: Ints, relay: Ints, sink: Ints, tree: Ints, leave_by: Ints, near: Ints, far: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """Every hop's sender, receiver and bridge (NONE inside a cluster). One pass counts and one writes."""
    start = np.zeros(len(sink) + 1, np.int64)
    hops = np.empty((3, 0), np.int64)
    for writing in range(2):
        hops = np.empty((3, start[-1]), np.int64)
        count = 0
        for source in range(len(sink)):
            row, goal, climbing = source, sink[source], True
            while row != goal and head[row] != NONE and head[goal] != NONE:
                bridge = NONE if head[row] == head[goal] else leave_by[tree[source], head[row]]
                if bridge == NONE and head[row] != head[goal]:
                    break
                step = goal if bridge == NONE else near[bridge]
                climbing = climbing and relay[row] != NONE
                if climbing:
                    step, bridge = relay[row], NONE
                elif step == row:
                    step, climbing = far[bridge], True
                else:
                    bridge = NONE
                    while relay[step] != row:
                        step = relay[step]
                if writing:
                    hops[0, count], hops[1, count], hops[2, count] = row, step, bridge
                row, count = step, count + 1
            start[source + 1] = count
    return start, hops[0], hops[1], hops[2]
