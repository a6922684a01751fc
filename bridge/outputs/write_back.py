"""An engine's claim, written to SUMO's vehicles as a colour and three parameters."""

from collections.abc import Sequence

import numpy as np

from bridge.mobility.live.clients import Changes
from bridge.outputs.colours import ISOLATED, cluster_colour
from clustering.arrays import NONE, Ints, kernel
from clustering.cluster_ids import ClusterIds
from clustering.fleet import Fleet
from clustering.step import Outcome

KEY_PREFIX = "cluster."
_ROLE_KEY, _HEAD_KEY, _ID_KEY = (KEY_PREFIX + name for name in ("role", "head", "id"))
_ROLES = ("isolated", "member", "backup", "head")
_ISOLATED, _MEMBER, _BACKUP, _HEAD = range(len(_ROLES))
_UNWRITTEN = -2


class WriteBack:
    """Gives only what has changed."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._cluster_ids = ClusterIds()
        self._written = np.empty((0, 3), np.int64)  # By row: role, head key, cluster.

    @property
    def cluster(self) -> Ints:
        """(N,) each vehicle's cluster id, as last shown."""
        return self._written[:, 2]

    def changes(self, outcome: Outcome, withdrawn: Sequence[str]) -> Changes:
        verdict, snapshot = outcome.verdict, outcome.verdict.snapshot
        assignment, changes = verdict.assignment, Changes([], [])
        for vehicle in withdrawn:  # It would keep its last claim.
            _add(changes, vehicle, _ISOLATED, "", NONE, _UNWRITTEN, _UNWRITTEN, _UNWRITTEN)
        cluster = assignment.cluster
        if cluster is None:
            cluster = self._cluster_ids.advance(snapshot, outcome.view.previous_head, verdict.claimed_head)
        backup = np.zeros(len(snapshot)) if assignment.backup_rank is None else assignment.backup_rank
        claim = np.array([assignment.head, cluster, backup], np.int64)
        self._written, changed, before = _compare(snapshot.keys, snapshot.previous_row, self._written, claim)
        role, head, cluster = self._written[changed].T
        head_ids = np.where(head == NONE, "", self._fleet.ids_of(head))
        columns = (
            snapshot.ids[changed],
            role,
            head_ids,
            cluster,
            before[:, 0],
            before[:, 1] - head,
            before[:, 2],
        )
        for change in zip(*(column.tolist() for column in columns), strict=True):
            _add(changes, *change)
        return changes


def _add(
    changes: Changes,
    vehicle: str,
    role: int,
    head: str,
    cluster: int,
    old_role: int,
    new_head: int,
    old_cluster: int,
) -> None:
    if role != old_role:
        changes.parameters.append((vehicle, _ROLE_KEY, _ROLES[role]))
    if new_head:
        changes.parameters.append((vehicle, _HEAD_KEY, head))
    if cluster != old_cluster:
        changes.parameters.append((vehicle, _ID_KEY, "" if role == _ISOLATED else str(cluster)))
    if cluster != old_cluster or role != old_role:
        changes.colours.append(
            (vehicle, ISOLATED if role == _ISOLATED else cluster_colour(cluster, role == _HEAD))
        )


@kernel
def _compare(keys: Ints, previous_row: Ints, written: Ints, claim: Ints) -> tuple[Ints, Ints, Ints]:
    """Each vehicle's role, head and cluster; the rows where any changed; and what those rows held before."""
    now, before = np.empty((len(keys), 3), np.int64), np.empty((len(keys), 3), np.int64)
    changed = np.empty(len(keys), np.int64)
    count = 0
    for row in range(len(keys)):
        head = claim[0, row]
        role = _HEAD if head == keys[row] else _BACKUP if claim[2, row] > 0 else _MEMBER
        now[row, 0], now[row, 1] = _ISOLATED if head == NONE else role, head
        now[row, 2] = NONE if head == NONE else claim[1, row]
        differs = False
        for part in range(3):
            before[count, part] = (
                _UNWRITTEN if previous_row[row] == NONE else written[previous_row[row], part]
            )
            differs |= before[count, part] != now[row, part]
        changed[count] = row
        count += differs
    return now, changed[:count], before[:count]
