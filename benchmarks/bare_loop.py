"""What a usual script does before any clustering: step SUMO, and read every vehicle's motion.

python benchmarks/bare_loop.py libsumo|traci SUMO_COMMAND ...
"""

import sys


def steps(sumo):
    """To the configured end, or else until the last vehicle has arrived."""
    simulation = sumo.simulation
    end = simulation.getEndTime()
    while simulation.getTime() < end if end >= 0 else simulation.getMinExpectedNumber():
        sumo.simulationStep()
        yield


def with_getters(command: list[str]) -> None:
    import libsumo

    libsumo.start(command)
    vehicle = libsumo.vehicle
    for _ in steps(libsumo):
        ids = vehicle.getIDList()
        for getter in (vehicle.getPosition3D, vehicle.getSpeed, vehicle.getAngle):
            list(map(getter, ids))
    libsumo.close()


def with_subscriptions(command: list[str]) -> None:
    import traci
    from traci.constants import VAR_ANGLE, VAR_POSITION3D, VAR_SPEED

    traci.start(command)
    for _ in steps(traci):
        for vehicle in traci.simulation.getDepartedIDList():
            traci.vehicle.subscribe(vehicle, (VAR_POSITION3D, VAR_SPEED, VAR_ANGLE))
        traci.vehicle.getAllSubscriptionResults()
    traci.close()


if __name__ == "__main__":
    {"libsumo": with_getters, "traci": with_subscriptions}[sys.argv[1]](sys.argv[2:])
