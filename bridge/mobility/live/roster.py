"""Which of SUMO's vehicles take part, followed from its events: that is cheaper than listing them all."""

from collections.abc import Iterable, Sequence
from itertools import chain

from bridge.mobility.live.clients import Client
from bridge.mobility.participation import Participation

_PARKED = 2  # A bit of SUMO's stop state.


class Roster:
    """A vehicle is judged once, and again around a parking stop.

    If SUMO is `shared`, others may add and remove vehicles between steps, which leaves no event.
    """

    def __init__(self, client: Client, participation: Participation, with_parked: bool, shared: bool) -> None:
        self._client, self._participation = client, participation
        self._with_parked, self._shared = with_parked, shared
        self._in_doubt = True
        self._admitted: dict[str, None] = {}
        self._refused: set[str] = set()
        self._to_judge: set[str] = set()
        self._pulling_out: set[str] = set()

    def follow(
        self,
        departed: Sequence[str],
        arrived: Sequence[str],
        parking: Sequence[str],
        unparking: Sequence[str],
    ) -> None:
        self._to_judge.update(departed, parking, unparking)
        # SUMO lists a vehicle when its stop is over, but it stays parked until there is a gap for it.
        self._pulling_out.update(unparking)
        self._drop(arrived)
        # Over several steps, one in both lists has made a short trip, or has passed on its id.
        self._in_doubt |= self._shared or not set(arrived).isdisjoint(departed)

    def call(self) -> tuple[list[str], list[str]]:
        """Those that take part, even if they are teleporting now; and those that no longer do."""
        if self._in_doubt:
            running = set(chain(*self._client.ask("vehicle_getIDList", "vehicle_getTeleportingIDList")))
            known = self._refused.union(self._admitted)
            self._drop((known | self._to_judge) - running)
            self._to_judge |= running - known
            self._in_doubt = False
        withdrawn = self._judge()
        return list(self._admitted), withdrawn

    def _drop(self, vehicles: Iterable[str]) -> None:
        for vehicle in vehicles:
            self._admitted.pop(vehicle, None)
            for others in (self._refused, self._to_judge, self._pulling_out):
                others.discard(vehicle)

    def _judge(self) -> list[str]:
        ids, withdrawn = sorted(self._to_judge), []
        answers = self._client.ask_each(
            ids, "vehicle_getStopState", "vehicle_getLaneID", "vehicle_getVehicleClass"
        )
        for vehicle, stop_state, lane, vehicle_class in zip(ids, *answers, strict=True):
            # In a parking area on the road there is no event, and it keeps its lane: it has only stopped.
            off_the_road = vehicle in self._pulling_out or not lane
            parked = stop_state & _PARKED and off_the_road and not self._with_parked
            if not parked and self._participation.admits(vehicle, vehicle_class):
                self._admitted[vehicle] = None
                self._refused.discard(vehicle)
            else:
                if vehicle in self._admitted:
                    withdrawn.append(vehicle)
                    del self._admitted[vehicle]
                self._refused.add(vehicle)
            if not parked:
                self._pulling_out.discard(vehicle)
        self._to_judge = set(self._pulling_out)
        return withdrawn
