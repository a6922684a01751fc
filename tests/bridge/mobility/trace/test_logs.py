"""Plain tables of time, id and position."""

import io
import random
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.errors import InputError
from bridge.inputs import table
from bridge.inputs.roadside import read_roadside
from bridge.mobility.trace import open_trace, spool
from bridge.settings.run import RunSettings

HEADER = "time,id,x,y"
ROWS = [f"{t},{name},{1200.5 + 12.25 * t},{y}" for t in range(8) for name, y in (("007", 0.5), ("NA", 80.25))]
CLEAN = "\n".join([HEADER, *ROWS, ""])


@pytest.fixture
def log(tmp_path, play):
    def snapshots(text, needs=(), **settings):
        (tmp_path / "log.csv").write_bytes(text.encode())
        return play(tmp_path / "log.csv", needs, **settings)[0]

    return snapshots


def plain(snapshots):
    return [
        (each.time_ms, *(a.tolist() for a in (each.ids, each.position, each.velocity))) for each in snapshots
    ]


def times(spelled):
    return re.sub(r"(?m)^\d", lambda match: spelled.format(match[0]), CLEAN)


def rare(period, column, value):
    """A vehicle that drives east at 10 m/s, with one more column."""
    return f"{HEADER},{column}\n" + "".join(f"{period * t},a,{10 * period * t},0,{value}\n" for t in range(8))


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": re.sub(r";1(\d{3}),", r";1.\1,", CLEAN.replace(",", ";").replace(".", ",")),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "headings": CLEAN.replace(HEADER, "Time (s),Vehicle ID,X [m],Y_m"),
    "title and blank rows": "My time, id and x\n\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unsorted": "\n".join([HEADER, *random.Random(1).sample(ROWS, len(ROWS))]),
    "joined twice": CLEAN + CLEAN,
    "ISO": times("2024-05-31T14:30:0{}Z"),
    "ISO with offsets": times("2024-05-31 14:30:0{}.000+02:00").replace("14:30:03.000+02", "13:30:03.000+01"),
    "dotted dates": times("31.05.2024 14:30:0{}"),
    "date and time": times("2024-05-31,14:30:0{}").replace("time", "date,time"),
    "clock": times("00:00:0{}"),
    "epoch": times("171716580{}"),
    "epoch ms": times("171716580{}000"),
    "epoch ns": times("171716580{}000000000"),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "a kind beside the id": CLEAN.replace("\n", ",car\n").replace("y,car", "y,vehicle"),
    "a pos that is no lane position": CLEAN.replace("\n", ",GPS\n").replace("y,GPS", "y,pos"),
    "unknown speed and course": CLEAN.replace("\n", ",-1,-1\n").replace("y,-1,-1", "y,speed,course"),
    "ms": times("{}000").replace("time", "time_ms"),
}


def test_clean_log(log):
    snapshots = log(CLEAN)
    assert [each.time_ms for each in snapshots] == list(range(0, 8000, 1000))
    assert snapshots[2].ids.tolist() == ["007", "NA"]
    assert snapshots[2].position.tolist() == [[1225, 0.5, 0], [1225, 80.25, 0]]
    assert [each.speed[0] for each in snapshots[:3]] == [0, 12.25, 12.25]


@pytest.mark.parametrize("way", SAVED)
def test_a_log_as_people_save_it_gives_the_clean_result(log, way, monkeypatch):
    clean = plain(log(CLEAN))
    monkeypatch.setattr(table, "CHUNK_ROWS", 7)
    assert plain(log(SAVED[way])) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "holds no vehicle"),
        ("\n".join(ROWS), "no column for time"),
        (CLEAN.replace(",y", ",height"), "no column for x,y or lon,lat"),
        (CLEAN.replace(".", ","), "line 2: there are more cells"),
        (CLEAN + "8,a,1,2,3,4,5\n", "line 18: there are more cells"),
        (CLEAN.replace("1225.0", "12x"), "line 6: x '12x' is not a number"),
        (CLEAN.replace("1225.0", "inf"), "line 6: x 'inf' is not finite"),
        (CLEAN.replace("1225.0", ""), "line 6: x '' is missing"),
        (CLEAN.replace("3,007", "3,"), "line 8: id '' is missing"),
        (CLEAN + "3,007,9000,0\n", "'007' is in two places"),
        (CLEAN + "1717165800,a,0,0\n", "stray time"),
        ("time;id;x;y\n0;a;1.200;300\n", "decimal or a number of thousands"),
        ("time,id,x,y,X\n0,a,1,2,3\n", "two columns"),
        (times("01/02/2024 14:30:0{}"), "one way only"),
        (times("2024-05-31T14:30:0{}").replace(":03", ":03Z"), "with and without a zone"),
        (times("45356.4170{}"), "spreadsheet's day numbers"),
        ("time,id,x,y\n23:59:59,a,0,0\n00:00:00,a,9,0\n", "midnight"),
        ("time,id,lat,lon\n0,a,139.7,35.6\n", "no latitude"),
        ("time,id,x,y\n0,a,13.5,52.4\n1,a,13.5001,52.4\n", "--coordinates degrees"),
        (CLEAN.replace("\n", ",44.1\n").replace("y,44.1", "y,speed"), "3.6 times"),
        (CLEAN.replace("\n", ",1.57\n").replace("y,1.57", "y,heading"), "clockwise from north"),
        (rare(120, "speed", 36), "3.6 times"),
        (rare(30, "heading", 1.57), "clockwise from north"),
        ("id,driver,time,x,y\n1,a,0,500,0\n2,a,1,510,0\n", "names rows, not vehicles"),
        (times("{}000"), "creep at 0.012 m/s .* time_ms"),
        (HEADER + "\n" + "".join(f"{t},a,{1 + t / 50},0\n" for t in range(8)), "creep .* x_km"),
        ("date,time,id,x,y\n2024-05-30,9,a,500,0\n2024-05-31,10,a,510,0\n", "several dates"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(log, text, message):
    with pytest.raises(InputError, match=message):
        log(text)


def driven(seconds, spelling="{h:02}{m:02}{s:02}", header=HEADER):
    """A vehicle at 10 m/s, with a fix at each of these seconds."""
    rows = (
        spelling.format(t=t, h=t // 3600 % 24, m=t // 60 % 60, s=t % 60) + f",a,{10 * (t - seconds[0])},500"
        for t in seconds
    )
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    ("seconds", "header", "start", "end"),
    [
        (range(52_245, 52_275), HEADER, "", ""),
        (range(35_990, 36_010, 2), "UTC,id,x,y", "", ".50"),
        (range(0, 4000, 30), "time_utc,id,x,y", "", ""),
        (range(52_200, 52_500, 60), "Time (hhmmss),id,x,y", "", ""),
        (range(52_245, 52_275), f"date,{HEADER}", "2024-05-31,", ""),
    ],
)
def test_times_without_colons_are_clock_times(log, seconds, header, start, end, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 7)
    packed, spelled = (
        log(driven(seconds, start + mark.join(["{h:02}", "{m:02}", "{s:02}"]) + end, header), interval=5)
        for mark in ("", ":")
    )
    assert plain(packed) == plain(spelled)
    assert packed[-1].speed == pytest.approx([10])


@pytest.mark.parametrize(
    "seconds",
    [
        range(143_045, 143_105),
        range(143_000, 143_400, 50),
        range(0, 1000, 100),
        [0, 30, 100],
        [*range(40), *range(100, 140)],
    ],
)
def test_true_seconds_stay_seconds(log, seconds):
    snapshots = log(driven(seconds, "{t}"))
    assert (snapshots[0].time_ms, snapshots[-1].time_ms) == (1000 * seconds[0], 1000 * seconds[-1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (driven(range(52_200, 52_500, 60)), "143400 for 14:34:00.*time_s or time_hhmmss"),
        (driven([143_010, 143_040, 143_110], "{t}"), "time_s or time_hhmmss"),
        (driven(range(53_700, 54_300, 60), "{h}{m:02}"), "time_s or time_hhmmss"),
        (driven(range(86_390, 86_410), header="utc_hhmmss,id,x,y"), "midnight"),
        (driven(range(143_055, 143_065), "{t}", "time_hhmmss,id,x,y"), "line 7: .* no time of day"),
        (driven(range(52_245, 52_275), "240531{h}{m}{s:02}"), "without punctuation"),
        (driven(range(52_245, 52_275), "{h}{m}{s:02}250"), "without punctuation"),
    ],
)
def test_digits_that_leave_doubt_are_refused(log, text, message):
    with pytest.raises(InputError, match=message):
        log(text)


def test_a_named_unit_settles_the_doubt(log):
    assert log(driven(range(143_000, 143_500, 100), "{t}", "time_s,id,x,y"))[-1].time_ms == 143_400_000


def test_a_stray_time_is_refused_whatever_the_duration(log):
    with pytest.raises(InputError, match="stray time 0"):
        log(SAVED["epoch"] + "0,007,1200,0\n", duration=5)


def test_rare_fixes_and_slow_movers_pass_if_their_units_are_right(log):
    assert log(rare(120, "speed", 10))[-1].speed.tolist() == [10]
    assert log(rare(30, "heading", 90))[-1].heading.tolist() == [0]
    slow = times("{}000").replace(HEADER, "time_s,id,x_m,y_m")
    assert log(slow, interval=1000)[-1].speed == pytest.approx([0.01225, 0.01225])


def test_given_speed_and_heading_are_used(log):
    text = CLEAN.replace("\n", ",36,80\n").replace("y,36,80", "y,Speed (km/h),course")
    first = log(text)[0]
    assert (first.speed[0], np.degrees(first.heading[0])) == pytest.approx((10, 10))


def test_small_metres_are_not_taken_for_degrees(log):
    assert log("time,id,x,y\n0,a,13.5,52.4\n1,a,23.5,52.4\n")[1].speed.tolist() == [10]


def test_degrees_and_roadside_units_share_a_projection(tmp_path, play):
    (tmp_path / "gps.csv").write_text(
        "time,id,lat,lon\n0,a,60,10\n0,b,60.001,10\n0,lost,0,0\n1,a,60,10.0002\n"
    )
    (tmp_path / "xy.csv").write_text("time,id,y,x\n0,a,60,10\n0,b,60.001,10\n1,a,60,10.0002\n")
    (first, second), trace = play(tmp_path / "gps.csv")
    assert first.position[1] - first.position[0] == pytest.approx([0, 111.41, 0], abs=0.01)
    assert second.velocity[0] == pytest.approx([11.16, 0, 0], abs=0.01)
    assert plain(play(tmp_path / "xy.csv", coordinates="degrees")[0]) == plain([first, second])
    units = tmp_path / "units.csv"
    units.write_text("id,lon,lat,range\nu,10,60.001,300\n")
    assert read_roadside(units, trace).position[0] == pytest.approx(first.position[1])
    for text, message in (
        ("id,lat,lon,range\nu,10,60,300", "100 km"),
        ("id,x,y,range\nu,5,5,9", "mean nothing"),
    ):
        units.write_text(text)
        with pytest.raises(InputError, match=message):
            read_roadside(units, trace)


def test_irregular_fixes_gaps_and_duplicates(log):
    fixes = [0.4, 2.4, 4.4, 6.4, 30.4, 32.4]
    text = "time,id,x,y\n0,clock,500,0\n40,clock,500,0\n2.4,a,30,0\n" + "".join(
        f"{t},a,{10 * t},0\n" for t in fixes
    )

    def track(**settings):
        seen = [each for each in log(text, **settings) if "a" in each.ids]
        return {each.time_ms // 1000: each.position[-1, 0] for each in seen}

    # It stands until it has a velocity, goes on for three periods after a fix, and leaves with its last.
    assert track() == pytest.approx({1: 4, 2: 4, **{t: 10 * t for t in range(3, 13)}, 31: 304, 32: 304})
    assert track(max_gap=30) == pytest.approx({1: 4, 2: 4, **{t: 10 * t for t in range(3, 33)}})


def test_a_slow_logger_among_fast_ones_stays_on_the_road(log):
    rows = [
        f"{t},{name},{10 * t},500"
        for name, period in (("fast", 1), ("slow", 20))
        for t in range(0, 101, period)
    ]
    assert {len(each) for each in log("\n".join([HEADER, *rows]))} == {2}


def test_motion_comes_from_the_past_only(log):
    path = [(0, 0), (0, 10), (0, 30), (0, 30), (5000, 30), (5010, 30)]
    rows = [f"{t},a,{x},{y}" for t, (x, y) in enumerate(path)]
    snapshots = log("\n".join([HEADER, *rows]), ["acceleration"])
    assert [each.speed[0] for each in snapshots] == [0, 10, 20, 0, 0, 10]
    assert [each["acceleration"][0] for each in snapshots] == [0, 0, 10, -20, 0, 0]
    assert [np.degrees(each.heading[0]) for each in snapshots] == [0, 90, 90, 90, 90, 0]
    assert [len(each.teleported) for each in snapshots] == [0, 0, 0, 0, 1, 0]
    assert plain(log("\n".join([HEADER, *rows[:3]]))) == plain(snapshots[:3])


def test_classes_come_from_the_names_of_types(log):
    kinds = ["Bus", "bike_bicycle", "DEFAULT_PEDTYPE", "person", "mine", "tram@t1"]
    text = "time,id,x,y,type\n" + "".join(f"0,{kind},500,0,{kind}\n" for kind in kinds)
    assert log(text)[0].ids.tolist() == ["Bus", "mine"]
    with pytest.raises(InputError, match="each vehicle's type"):
        log(CLEAN, ["type"])


def test_parquet_with_integer_ids_and_timestamps(tmp_path, play):
    moments = pd.to_datetime(["2024-05-31 14:30:01", "2024-05-31 14:30:00"])
    pd.DataFrame({"Time": moments, "id": 7, "x": [510, 500], "y": 0}).to_parquet(tmp_path / "log.parquet")
    last = play(tmp_path / "log.parquet")[0][-1]
    assert (last.time_ms, last.ids.tolist(), last.speed.tolist()) == (1000, ["7"], [10])


@given(st.lists(st.lists(st.integers(-5, 30), min_size=1, max_size=20), min_size=1, max_size=6))
def test_the_spool_sorts_stably_and_never_splits_a_time(batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_STRIDE", 3)
        patch.setattr(spool, "WINDOW_ROWS", 6)
        store, added = spool.Spool(io.BytesIO()), []
        for batch in batches:
            records = [(time, len(added) + place) for place, time in enumerate(batch)]
            store.add(np.array(records, [("time", np.int64), ("place", np.int64)]))
            added += records
        windows = list(store.windows())
    assert np.concatenate(windows).tolist() == sorted(added)
    assert sum(len(set(window["time"])) for window in windows) == len({time for time, _ in added})


def test_memory_does_not_grow_with_the_length_of_an_unsorted_log(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 4096)
    monkeypatch.setattr(spool, "WINDOW_ROWS", 4096)

    def peak(seconds):
        rows = (
            f"{t},v{vehicle},{500 + 9.125 * t},{vehicle}\n" for vehicle in range(400) for t in range(seconds)
        )
        (tmp_path / "log.csv").write_text(HEADER + "\n" + "".join(rows))
        tracemalloc.start()
        source = open_trace(RunSettings(scenario=str(tmp_path / "log.csv")), ())
        assert sum(map(len, source.snapshots())) == 400 * seconds
        source.close()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(2)
    assert peak(400) < 1.3 * peak(40)
