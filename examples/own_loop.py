"""Clustering inside your own TraCI loop, which here slows every head down. Run it with python."""

import tempfile

import traci

import bridge
from bridge import sumo_install

with tempfile.TemporaryDirectory() as folder:
    config = bridge.export("berlin", out=folder, vehicles=60, duration=20)
    traci.start([str(sumo_install.binary("sumo")), "-c", str(config), "--no-step-log"])
    with bridge.Bridge(traci, ["sdpc"], warmup=20) as clusters:
        while traci.simulation.getTime() < 40:
            traci.simulationStep()
            if verdicts := clusters.step():
                verdict = verdicts["sdpc"]
                for head in verdict.snapshot.ids[verdict.is_head]:
                    traci.vehicle.slowDown(head, 8, 2)
    traci.close()

print(clusters.result.summary[["engine", "heads", "coverage", "head_lifetime_s"]])
