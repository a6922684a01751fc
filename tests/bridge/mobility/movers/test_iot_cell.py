import numpy as np
import pytest

import bridge
from bridge.mobility.movers.iot_cell import open_source
from bridge.settings.run import RunSettings


def snapshots(parameters=None, **settings):
    given = RunSettings(scenario="iot-cell", warmup=0, **settings)
    return list(open_source(given, parameters or {}, ()).snapshots())


def test_each_device_is_active_once_a_period_and_stays_put():
    instants = snapshots(vehicles=2000, report_period=0.5, duration=1)
    assert [each.time_ms for each in instants] == list(range(0, 1000, 5))
    assert (np.bincount(np.concatenate([each.keys for each in instants])) == [2] * 2000).all()
    assert all(np.array_equal(each.position, each.registered[each.keys]) for each in instants)
    radius = np.linalg.norm(instants[0].registered, axis=1)
    assert radius.max() <= 1000
    assert np.mean(radius < 500) == pytest.approx(0.25, abs=0.03)


def test_staying_awake_adds_no_reports():
    instants = snapshots({"awake": "0.05"}, vehicles=300, report_period=0.5, duration=0.5)
    assert sum(map(len, instants)) == 3000
    assert sum(np.count_nonzero(each["report_bytes"]) for each in instants) == 300


def test_heads_can_fail_only_if_they_stay_awake(tmp_path):
    settings = {"vehicles": 2000, "report_period": 1, "duration": 0.2, "fail_heads": 1, "fail_at": 0.1}
    with pytest.raises(bridge.InputError, match="longer `awake`"):
        bridge.run("iot-cell", "adaptive-kmeans", out=tmp_path, **settings)
    result = bridge.run("iot-cell,awake=0.05", "adaptive-kmeans", out=tmp_path, **settings)
    assert result.summary.switched_off[0] == 1


def test_engines_share_the_devices_but_not_the_uplink(tmp_path):
    settings = {"vehicles": 3000, "report_period": 1, "warmup": 0.3, "duration": 0.5}
    engines = ["fixed-kmeans", "adaptive-kmeans", "direct"]
    together = bridge.run("iot-cell", engines, out=tmp_path / "all", **settings).summary.set_index("engine")
    alone = bridge.run("iot-cell", "direct", out=tmp_path / "one", **settings).summary.set_index("engine")
    assert together.loc["direct"].equals(alone.loc["direct"])
    assert together.vehicles.nunique() == 1
    assert together.reports_per_access["direct"] == 1
    assert together.access_success["direct"] < 0.6  # Twice what six blocks carry.
    assert together.reports_per_access["fixed-kmeans"] > 1.5  # Through heads that are mostly asleep.
    assert together.access_success["adaptive-kmeans"] > together.access_success["direct"]
    assert (together.blocks_per_subframe <= 4.8).all()


def test_only_a_lasting_head_gains_from_holding(tmp_path):
    settings = {"vehicles": 1000, "report_period": 1, "warmup": 0.5, "duration": 1, "head_hold": 0.3}
    summary = bridge.run("iot-cell", ["fixed-kmeans", "adaptive-kmeans"], out=tmp_path, **settings).summary
    assert summary.reports_per_access[0] > 5
    assert summary.reports_per_access[1] < 1.5


def test_elsewhere_the_uplink_is_an_option(tmp_path):
    assert (
        "access_success"
        not in bridge.run("random-waypoint", "direct", duration=2, out=tmp_path / "a").summary
    )
    summary = bridge.run("random-waypoint", "direct", duration=20, uplink="lte-m", out=tmp_path / "b").summary
    assert summary.access_success[0] == 1
    assert summary.uplink_throughput_kbps[0] == pytest.approx(100 * 33 * 8 / 10 / 1000, rel=0.15)


def test_a_switched_off_radio_neither_heads_nor_reports(tmp_path):
    engines = ["adaptive-kmeans", "fixed-kmeans", "ecfsa,k=1"]
    settings = {"vehicles": 3, "range": 1000, "duration": 20, "uplink": "lte-m", "report_period": 1}
    result = bridge.run("random-waypoint", engines, fail_heads=1, fail_at=5, out=tmp_path, **settings)
    late = result.timeline.query("time >= 10").groupby("engine")
    assert list(late.members.min()) == [1, 1, 1]
    assert list(late.reports_delivered.mean()) == pytest.approx([2, 2, 2], abs=0.2)


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ("iot-cell", {"interval": 1}, "every 5 ms"),
        ("iot-cell", {"max_speed": 5}, "--max-speed"),
        ("iot-cell", {"report_period": 0.123}, "multiple of 0.005"),
        ("iot-cell,awake=1", {"report_period": 0.5}, "longer than --report-period"),
        ("iot-cell,radios=5", {}, "Did you mean 'radius'"),
        ("random-waypoint", {"preambles": 10}, "--uplink lte-m"),
        ("random-waypoint", {"uplink": "lte-m", "base_station": "1,nan"}, "give x,y"),
    ],
)
def test_bad_input_is_refused(tmp_path, scenario, settings, message):
    with pytest.raises(bridge.InputError, match=message):
        bridge.run(scenario, "direct", out=tmp_path / "run", **settings)
