"""One engine's score over the measured window."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from clustering.arrays import NONE, Bools, Floats, Ints, kernel
from clustering.links.graph import find_link
from clustering.metrics.spells import Spells, SpellTracker
from clustering.metrics.verdict import Verdict

REASONS = ("left", "teleported", "head_left", "out_of_range", "replaced", "window")
"""Why a spell ended; `RefereedSpells.reason` indexes this."""
LEFT, TELEPORTED, HEAD_LEFT, OUT_OF_RANGE, REPLACED, WINDOW = range(len(REASONS))


@dataclass(frozen=True, eq=False)
class RefereedSpells:
    """Spells that count, clipped to the measured window."""

    spells: Spells
    began_earlier: Bools
    """Whether the spell was already running in the warm-up."""
    reason: Ints
    position: Floats
    """(S, 3) where the vehicle was at the spell's last instant."""


def ratio(total: float, count: float) -> float:
    """NaN, which the tables leave blank, where there is nothing to divide by."""
    return total / count if count else math.nan


class Referee:
    """Watches every instant, so that it knows which spells the window cuts, and scores the measured ones."""

    def __init__(self, interval_ms: int) -> None:
        self._interval_ms = interval_ms
        self._claimed, self._counted = SpellTracker(), SpellTracker()
        self._last: Verdict | None = None
        self._window_begin_ms: int | None = None
        self._totals: Counter[str] = Counter()
        self._roles_held = np.zeros((1024, 2), np.bool_)  # By key: ever a head, ever a member.

    def observe(
        self, verdict: Verdict, measured: bool
    ) -> tuple[Spells, RefereedSpells | None, dict[str, float]]:
        """The claimed spells that ended, the counted ones that did in the window, and the figures."""
        snapshot = verdict.snapshot
        claimed = self._claimed.advance(snapshot, verdict.assignment.head)
        counted = self._counted.advance(snapshot, np.append(snapshot.keys, NONE)[verdict.head])
        refereed = None
        if self._window_begin_ms is not None:
            refereed = self._count_ended(claimed, counted, self._reasons(counted, verdict))
        elif measured:
            self._window_begin_ms = snapshot.time_ms
        self._last = verdict
        return claimed, refereed, self._count_samples(verdict) if measured else {}

    def still_open(self) -> tuple[Spells, RefereedSpells | None]:
        """The claimed and the counted spells that the end of the run cuts."""
        end_ms = self._last.snapshot.time_ms + self._interval_ms if self._last else 0
        claimed, counted = self._claimed.still_open(end_ms), self._counted.still_open(end_ms)
        if self._window_begin_ms is None:
            return claimed, None
        return claimed, self._clip(counted, np.full(len(counted), WINDOW))

    def summary(self) -> dict[str, float]:
        """The metrics of the window so far."""
        total = self._totals
        interval_s = self._interval_ms / 1000
        instants = total["instants"]
        claimed, refereed = self.still_open()
        spells = total + _by_role(claimed, "claimed_") + _by_role(refereed.spells) if refereed else total
        head_s, member_s = total["heads"] * interval_s, total["members"] * interval_s
        ever_head, ever_member = self._roles_held.sum(axis=0).tolist()
        head_lifetime_s = ratio(head_s, spells["head_spells"])
        return {
            "vehicles": ratio(total["vehicles"], instants),
            "heads": ratio(total["heads"], instants),
            "isolated": ratio(total["isolated"], instants),
            "coverage": ratio(total["heads"] + total["members"], total["vehicles"]),
            "head_lifetime_s": head_lifetime_s,
            "member_lifetime_s": ratio(member_s, spells["member_spells"]),
            "head_changes_per_s": ratio(total["head_spells"], instants * interval_s),
            "changes_per_vehicle_min": ratio(
                total["head_spells"] + total["member_spells"], total["vehicles"] * interval_s / 60
            ),
            "head_losses_per_head_min": ratio(total["head_losses"], head_s / 60),
            "head_time_per_vehicle_s": ratio(head_s, ever_head),
            "member_time_per_vehicle_s": ratio(member_s, ever_member),
            "stability": ratio(head_lifetime_s, instants * interval_s),
            "claimed_heads": ratio(total["claimed_heads"], instants),
            "claimed_coverage": ratio(total["claimed_heads"] + total["claimed_members"], total["vehicles"]),
            "claimed_head_lifetime_s": ratio(
                total["claimed_heads"] * interval_s, spells["claimed_head_spells"]
            ),
            "claimed_member_lifetime_s": ratio(
                total["claimed_members"] * interval_s, spells["claimed_member_spells"]
            ),
        }

    def _count_samples(self, verdict: Verdict) -> dict[str, float]:
        snapshot = verdict.snapshot
        if snapshot.keys_issued > len(self._roles_held):
            self._roles_held = np.pad(self._roles_held, ((0, snapshot.keys_issued), (0, 0)))
        heads, members, claimed_heads, claimed_members = _tally(
            snapshot.keys, verdict.head, verdict.claimed_head, self._roles_held
        )
        counts = {
            "vehicles": len(snapshot),
            "heads": heads,
            "members": members,
            "isolated": len(snapshot) - heads - members,
            "claimed_heads": claimed_heads,
            "claimed_members": claimed_members,
        }
        self._totals.update(counts, instants=1)
        return {**counts, "coverage": ratio(heads + members, len(snapshot))}

    def _count_ended(self, claimed: Spells, counted: Spells, reason: Ints) -> RefereedSpells:
        self._totals.update(_by_role(claimed, "claimed_"))
        self._totals.update(_by_role(counted))
        stayed_on_road = reason > TELEPORTED
        self._totals["head_losses"] += int(
            np.count_nonzero((counted.vehicle == counted.head) & stayed_on_road)
        )
        return self._clip(counted, reason)

    def _clip(self, spells: Spells, reason: Ints) -> RefereedSpells:
        assert self._last is not None
        assert self._window_begin_ms is not None
        begin_ms = np.maximum(spells.begin_ms, self._window_begin_ms)
        return RefereedSpells(
            Spells(spells.vehicle, spells.head, begin_ms, spells.end_ms, spells.last_row),
            spells.begin_ms < begin_ms,
            reason,
            self._last.snapshot.position[spells.last_row],
        )

    def _reasons(self, ended: Spells, verdict: Verdict) -> Ints:
        assert self._last is not None
        snapshot, last = verdict.snapshot, self._last
        reason = _why_ended(
            ended.last_row,
            snapshot.next_row,
            snapshot.previous_row,
            last.head,
            last.relay,
            verdict.claimed_head,
            verdict.links.start,
            verdict.links.other,
        )
        if len(snapshot.teleported):
            reason[np.isin(ended.vehicle, snapshot.teleported)] = TELEPORTED
        return reason


def _by_role(spells: Spells, prefix: str = "") -> Counter[str]:
    heads = int(np.count_nonzero(spells.vehicle == spells.head))
    return Counter({f"{prefix}head_spells": heads, f"{prefix}member_spells": len(spells) - heads})


@kernel
def _tally(keys: Ints, head: Ints, claimed: Ints, roles_held: Bools) -> tuple[int, int, int, int]:
    heads = members = claimed_heads = claimed_members = 0
    for row in range(len(keys)):
        if head[row] != NONE:
            heads += head[row] == row
            members += head[row] != row
            roles_held[keys[row], int(head[row] != row)] = True
        if claimed[row] != NONE:
            claimed_heads += claimed[row] == row
            claimed_members += claimed[row] != row
    return heads, members, claimed_heads, claimed_members


@kernel
def _why_ended(
    last_rows: Ints,
    next_row: Ints,
    previous_row: Ints,
    old_head: Ints,
    old_relay: Ints,
    claimed: Ints,
    start: Ints,
    other: Ints,
) -> Ints:
    """A spell was `replaced` if the engine ended it while the link that carried it still held."""
    reason = np.full(len(last_rows), OUT_OF_RANGE)
    for spell in range(len(last_rows)):
        old = last_rows[spell]
        row, head = next_row[old], next_row[old_head[old]]
        if row == NONE:
            reason[spell] = LEFT
        elif head == NONE:
            reason[spell] = HEAD_LEFT
        elif head == row:
            for link in range(start[row], start[row + 1]):
                if previous_row[other[link]] != NONE and old_head[previous_row[other[link]]] == old:
                    reason[spell] = REPLACED
        elif claimed[row] != head and find_link(start, other, row, next_row[old_relay[old]]) != NONE:
            reason[spell] = REPLACED
    return reason
