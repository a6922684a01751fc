"""A weight-based algorithm. Try it: vanet-bridge run --engine examples/trust_engine.py:TrustEngine"""

from clustering import WeightedEngine, link_lifetime


class TrustEngine(WeightedEngine):
    """Elects trusted vehicles that have many long-lasting links."""

    attributes = {"trust": "beta(5,2)"}  # Unless --attributes or --attribute says otherwise.
    trust_weight: float = 0.5

    def scores(self, view):
        neighbours = view.neighbours
        rest = (1 - self.trust_weight) / 2
        return {
            "trust": self.trust_weight * view["trust"],
            "degree": rest * neighbours.degree / (neighbours.degree + 5),
            "lifetime": rest * neighbours.mean(link_lifetime(view).clip(max=60)) / 60,
        }
