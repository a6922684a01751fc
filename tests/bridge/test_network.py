import numpy as np
import pandas as pd
import pytest

import bridge
from clustering import WeightedEngine

SWARM = {"scenario": "uav-swarm,side=600", "vehicles": 40, "duration": 14}


class Frugal(WeightedEngine):
    needs = ("energy_used_j", "packet_drops")

    def scores(self, view):
        return {"energy": -view["energy_used_j"], "drops": -view["packet_drops"]}


def summary(folder, engines="cwca", **settings):
    return bridge.run(engines=engines, out=folder, overwrite=True, **SWARM | settings).summary


def test_columns_appear_only_when_asked_for(tmp_path):
    extra = {"delivery_ratio", "energy_j", "size_cv", "recovery_time_s"}
    assert not extra & set(summary(tmp_path, Frugal()))
    assert extra & set(summary(tmp_path, messages=True)) == {"energy_j"}
    assert extra <= set(summary(tmp_path, packet_rate=2, balance=True, fail_heads=1))


def test_an_engines_result_does_not_depend_on_its_company(tmp_path):
    settings = {"radio": "80211p", "jammer": ["0,0"], "data": True, "fail_heads": 2}
    engines = [Frugal(), "cwca", "sdpc"]
    together = summary(tmp_path, engines, **settings)
    alone = pd.concat([summary(tmp_path, engine, **settings) for engine in engines], ignore_index=True)
    pd.testing.assert_frame_equal(together, alone, check_dtype=False)


def test_delivery_falls_as_the_jammers_power_rises(tmp_path):
    settings = {"radio": "80211p", "jammer": ["300,300,-200"], "data": True}
    ratios = [
        summary(tmp_path, "lowest-id", jammer_power=watts, **settings).delivery_ratio[0]
        for watts in (0, 0.3, 3, 30)
    ]
    assert (np.diff(ratios) < 0).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"jammer": ["1,2"]}, "only to --radio 80211p"),
        ({"radio": "80211p", "jammer": ["1"]}, "give x,y"),
        ({"radio": "80211p", "jammer": ["1e300,0"]}, "give x,y"),
        ({"radio": "80211p", "jammer": ["1,2,power=nan"]}, "power must be"),
        ({"radio": "80211p", "jammer": ["1,2,watts=3"]}, "give x,y"),
        ({"radio": "80211p", "jammer_power": 5}, "without --jammer"),
        ({"data": True, "metrics": {"delay_ms": lambda *_: 1}}, "delay_ms"),
        ({"fail_at": 3}, "without --fail-heads"),
        ({"fail_heads": 1, "fail_at": 14}, "ends before the failure"),
        ({"fail_heads": 1, "fail_at": 0}, "no heads"),
        ({"fail_vehicle": ["nobody"]}, "not on the road at 10 s"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(bridge.InputError, match=message):
        summary(tmp_path, **settings)


def test_kreuzbergs_buildings_cut_links(maps, tmp_path):
    settings = {"scenario": "berlin-kreuzberg", "vehicles": 60, "duration": 5, "radio": "80211p"}
    settings |= {"metrics": {"links": lambda _, verdict: len(verdict.links.other)}}
    built, bare = (summary(tmp_path, buildings=flag, **settings).links[0] for flag in (True, False))
    assert 0 < built < 0.9 * bare
