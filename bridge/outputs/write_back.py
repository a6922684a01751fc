"""An engine's claim, written to SUMO's vehicles as a colour and three parameters."""

from collections.abc import Sequence

import numpy as np

from bridge.mobility.readers import Writer
from bridge.outputs.colours import ISOLATED, cluster_colour
from clustering.arrays import NONE, Ints, kernel
from clustering.cluster_ids import ClusterIds
from clustering.fleet import Fleet
from clustering.step import Outcome

_ROLES = ("isolated", "member", "backup", "head")
_ISOLATED, _MEMBER, _BACKUP, _HEAD = range(len(_ROLES))
_UNWRITTEN = -2


class WriteBack:
    """Writes only what has changed."""

    def __init__(self, vehicles: Writer, fleet: Fleet) -> None:
        self._vehicles, self._fleet = vehicles, fleet
        self._cluster_ids = ClusterIds()
        self._ids = np.empty(0, object)
        self._written = np.empty((0, 3), np.int64)  # By row: role, head key, cluster.

    @property
    def cluster(self) -> Ints:
        """(N,) each vehicle's cluster id, as last shown."""
        return self._written[:, 2]

    def show(self, outcome: Outcome, on_road: Sequence[str], everyone_takes_part: bool) -> None:
        verdict, snapshot = outcome.verdict, outcome.verdict.snapshot
        assignment = verdict.assignment
        if not everyone_takes_part:  # One that has parked would keep its last claim.
            for vehicle in sorted(set(self._ids[snapshot.next_row == NONE]).intersection(on_road)):
                self._write(vehicle, _ISOLATED, "", NONE, _UNWRITTEN, _UNWRITTEN, _UNWRITTEN)
        cluster = assignment.cluster
        if cluster is None:
            cluster = self._cluster_ids.advance(snapshot, outcome.view.previous_head, verdict.claimed_head)
        backup = np.zeros(len(snapshot)) if assignment.backup_rank is None else assignment.backup_rank
        claim = np.array([assignment.head, cluster, backup], np.int64)
        self._written, changed, before = _changes(snapshot.keys, snapshot.previous_row, self._written, claim)
        self._ids = snapshot.ids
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
            self._write(*change)
        self._vehicles.flush()

    def _write(
        self, vehicle: str, role: int, head: str, cluster: int, old_role: int, new_head: int, old_cluster: int
    ) -> None:
        if role != old_role:
            self._vehicles.set_parameter(vehicle, "cluster.role", _ROLES[role])
        if new_head:
            self._vehicles.set_parameter(vehicle, "cluster.head", head)
        if cluster != old_cluster:
            self._vehicles.set_parameter(vehicle, "cluster.id", "" if role == _ISOLATED else str(cluster))
        if cluster != old_cluster or role != old_role:
            colour = ISOLATED if role == _ISOLATED else cluster_colour(cluster, role == _HEAD)
            self._vehicles.set_colour(vehicle, colour)


@kernel
def _changes(keys: Ints, previous_row: Ints, written: Ints, claim: Ints) -> tuple[Ints, Ints, Ints]:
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
