"""After the outline of CVoEG (Khan et al., 2019). The formulas are ours."""

import numpy as np
from pydantic import Field

from clustering.arrays import NONE, Floats, Ints
from clustering.assignment import GONE
from clustering.engines.parts.kinematics import link_reliability
from clustering.engines.parts.membership import join, keep_clusters
from clustering.engines.parts.partitioned import PartitionEngine, clusters_of
from clustering.engines.parts.spectral import adjacency, eigengap_labels, one_thread
from clustering.engines.parts.tables import between, mutual, narrowed
from clustering.engines.parts.timers import Period
from clustering.view import View

_LEAST_RELIABILITY = 1e-9
"""A link counts for at least this, so that no degree in the Laplacian is 0."""


class CvoegLike(PartitionEngine):
    """Spectral clusters on link reliability; heads by eigenvector centrality (our outline of CVoEG)."""

    period: float = Field(default=10.0, gt=0, le=1e6, description="Seconds between formations.")
    block: int = Field(default=100, ge=4, le=2000, description="The most vehicles in one eigenproblem.")
    speed_spread: float = Field(default=2.8, gt=0, description="σ of the relative speed in REL, m/s.")

    def start(self) -> None:
        super().start()
        self._period = Period(self.period)

    def partition(self, view: View, previous: Ints) -> Ints:
        if not self._period.due_or_resized(view):
            return self._maintain(view, previous)
        graph, weight = self._graph(view)
        return eigengap_labels(graph.neighbours, weight, view.snapshot.position, self.block, self.rng)

    def merit(self, view: View, labels: Ints, rows: Ints) -> tuple[str, Floats]:
        electing = np.zeros(len(view), np.bool_)
        electing[rows] = True
        graph, weight = self._graph(narrowed(view, between(view, electing)))
        with one_thread().limit(limits=1):
            centrality = [
                np.abs(np.linalg.eigh(adjacency(graph.neighbours, weight, cluster))[1][:, -1])
                for cluster in clusters_of(labels, rows)
            ]
        return "eigenvector centrality", np.concatenate(centrality)

    def _graph(self, view: View) -> tuple[View, Floats]:
        """The two-way links, and A = the mean of the REL that their two ends work out."""
        graph = narrowed(view, mutual(view))
        reliability = link_reliability(graph, None, self.speed_spread)
        back = np.argsort(graph.neighbours.other.astype(np.min_scalar_type(len(view))), kind="stable")
        return graph, np.maximum((reliability + reliability[back]) / 2, _LEAST_RELIABILITY)

    def _maintain(self, view: View, labels: Ints) -> Ints:
        """Between formations, a vehicle that cannot hear its head moves to the most reliable one it hears."""
        head = keep_clusters(view)
        head[view.previous_head == GONE] = GONE  # What is left of such a cluster elects among itself.
        moving = head == NONE
        join(view, head, lambda _, link: link_reliability(view, link, self.speed_spread))
        moving &= head != NONE
        labels[moving] = labels[head[moving]]
        return labels
