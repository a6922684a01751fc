"""However a run ends, what it had is saved, the cause is named, and no process stays behind."""

import ctypes
import os
import pickle
import signal
import socket
import subprocess
import sys

import psutil
import pytest

import bridge
from bridge.mobility.live import simulator
from clustering import WeightedEngine
from clustering.kernel import Kernel
from tests.sumo_support import COMMAND, FLOWS, TRAFFIC, free_port, plain_sumo, wait_until

ENDLESS = FLOWS.format(end=1_000_000)
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def runs_sumo(process):
    try:
        name = process.name()
    except psutil.NoSuchProcess:  # Xvfb starts brief processes of its own when a window closes.
        return False
    return "sumo" in name or ("python" in name.lower() and "live.ahead" in "".join(process.cmdline()))


@pytest.fixture(autouse=True)
def no_sumo_left():
    yield
    assert not list(filter(runs_sumo, psutil.Process().children(recursive=True)))


def assert_saved_partial(folder, stopped_by):
    result = bridge.Result(folder)
    assert result.manifest["status"] == "partial"
    assert stopped_by in result.manifest["stopped_by"]
    assert result.assignments.end.max() == result.spells.end.max() == result.timeline.time.max() + 1
    assert result.summary.heads[0] == pytest.approx(result.timeline.heads.mean())


@pytest.fixture
def running(sumocfg, tmp_path):
    """Starts the command on endless traffic, and returns once it is well under way."""
    started = []

    def start(*options, env=None):
        (tmp_path / "flag.py").write_text(
            "import pathlib\ndef flag(snapshot, verdict):\n"
            "    if snapshot.time_s == 20: pathlib.Path('going').touch()\n",
            encoding="utf-8",
        )
        arguments = ["run", sumocfg(ENDLESS), "--out", "run", "--metric", "flag.py:flag", *options]
        started.append(
            psutil.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True, env=env)
        )
        wait_until(lambda: (tmp_path / "going").exists() or started[0].poll() is not None)
        return started[0], started[0].children(recursive=True)

    yield start
    with started[0] as process:
        if process.poll() is None:
            process.kill()


def finish(process, children):
    message = process.communicate(timeout=30)[1]
    assert "Traceback" not in message
    assert "marked partial" in message
    assert not any(child.is_running() for child in children)
    return process.returncode, message


@posix_only
@pytest.mark.parametrize(
    "options", ["--backend libsumo", "--lockstep", "--backend traci", "--backend traci --lockstep"]
)
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_saves_a_partial_run(options, name, status, running, tmp_path):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    process, children = running(*options.split(), "--", "--fcd-output", "fcd.xml")
    signal.signal(signal.SIGINT, previous)
    process.send_signal(getattr(signal, name))
    assert finish(process, children)[0] == status
    assert_saved_partial(tmp_path / "run", "Interrupted" if name == "SIGINT" else "Terminated")
    assert (tmp_path / "fcd.xml").read_text(encoding="utf-8").rstrip().endswith("</fcd-export>")


def test_a_signal_while_a_kernel_takes_its_generator_is_no_crash(sumocfg, tmp_path):
    def signal_inside_numbas_call(frame, event, _):
        if frame.f_code is ctypes.cast.__code__ and frame.f_back.f_code is Kernel.__call__.__code__:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGTERM)

    def arm(timing, snapshot):
        if snapshot.time_s == 20:
            sys.setprofile(signal_inside_numbas_call)

    try:
        with pytest.raises(KeyboardInterrupt):
            bridge.run(sumocfg(TRAFFIC), out=tmp_path / "run", progress=arm)
    finally:
        sys.setprofile(None)
    assert_saved_partial(tmp_path / "run", "Terminated")


@pytest.mark.parametrize("options", [["--backend", "traci"], ["--backend", "traci", "--lockstep"], []])
def test_a_sumo_crash_saves_a_partial_run(options, running, tmp_path):
    process, children = running(*options)
    if not children:
        pytest.skip("on one core, libsumo stays in the bridge's process")
    children[-1].kill()
    status, message = finish(process, children)
    assert (status, "crashed or was killed" in message) == (1, True)
    assert_saved_partial(tmp_path / "run", "crashed")


@pytest.mark.parametrize("name", ["libsumo", "traci"])
def test_sumo_ends_in_order_when_the_bridge_is_killed(name, running, tmp_path):
    process, children = running("--backend", name, "--", "--fcd-output", "fcd.xml")
    if not children:
        pytest.skip("on one core, libsumo stays in the bridge's process")
    process.kill()
    assert "Traceback" not in process.communicate(timeout=30)[1]
    wait_until(lambda: (tmp_path / "fcd.xml").read_bytes().rstrip().endswith(b"</fcd-export>"))


def test_a_joined_sumo_that_dies_saves_a_partial_run(sumocfg, tmp_path):
    port = free_port()
    with subprocess.Popen(plain_sumo("-c", sumocfg(ENDLESS), "--remote-port", port)) as sumo:
        try:
            with pytest.raises(bridge.RunError, match="SUMO stopped at"):
                bridge.run(
                    connect=f"127.0.0.1:{port}",
                    out=tmp_path / "run",
                    progress=lambda _, snapshot: snapshot.time_s == 20 and sumo.kill(),
                )
        finally:
            sumo.kill()
    assert_saved_partial(tmp_path / "run", "SUMO stopped")


def test_a_closed_window_saves_a_partial_run(running, display, tmp_path):
    env = os.environ | {"DISPLAY": display}
    process, children = running("--gui", "--gui-delay", "10", env=env)
    subprocess.run(["xdotool", "mousemove", "700", "500", "click", "1", "key", "ctrl+q"], env=env, check=True)
    assert "window was closed" in finish(process, children)[1]
    assert_saved_partial(tmp_path / "run", "window was closed")


def test_a_route_error_in_mid_run_quotes_sumo(backend, sumocfg, tmp_path):
    late = "".join(
        f'<vehicle id="{at}" depart="{at}"><route edges="{edge}"/></vehicle>'
        for at, edge in ((250, "A0B0"), (300, "A0B0"), (500, "nowhere"))
    )
    with pytest.raises(bridge.RunError, match=r"SUMO stopped at .*'nowhere'") as raised:
        bridge.run(sumocfg(FLOWS.format(end=600) + late), backend=backend, out=tmp_path / "run")
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args  # libsumo's own cannot be.
    assert backend == "traci" or pickle.dumps(raised.value.__context__)
    assert_saved_partial(tmp_path / "run", "nowhere")


def test_an_engines_exception_leaves_every_engine_at_the_same_instant(sumocfg, tmp_path):
    class Fragile(WeightedEngine):
        def scores(self, view):
            return {"odds": view.rows * (1 / (view.snapshot.time_ms - 20_000))}

    with pytest.raises(
        bridge.EngineError, match=r"(?s)'Fragile' failed at 20 s.*in scores.*ZeroDivisionError"
    ):
        bridge.run(sumocfg(TRAFFIC), ["sdpc", Fragile()], out=tmp_path / "run")
    assert bridge.Result(tmp_path / "run").assignments.groupby("engine").end.max().tolist() == [20, 20]


@pytest.mark.parametrize(
    ("options", "settings", "complaint"),
    [
        ({}, {"sumo_options": ["--no-such-option"]}, "no-such-option"),
        ({"mesosim": "true"}, {}, "mesos"),
        ({}, {"sumo_options": ["--mesosim"]}, "mesos"),
        ({"step_length": 0.4}, {"interval": 1}, "no multiple of the step, 0.4 s.*--interval 0.8"),
        ({"end": 10}, {"warmup": 6, "interval": 5}, "Nothing would be measured"),
        ({"route_files": "absent.rou.xml"}, {}, "absent.rou.xml"),
        ({}, {"sumo_options": ["--net-file", __file__]}, "SUMO could not start: Error: .*test_session.py"),
    ],
)
def test_a_failed_start_leaves_nothing_and_the_next_run_works(
    backend, options, settings, complaint, sumocfg, tmp_path, capfd
):
    with pytest.raises(bridge.InputError, match=complaint):
        bridge.run(sumocfg(TRAFFIC, **options), backend=backend, out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
    assert bridge.run(sumocfg(TRAFFIC, end=5, verbose="true"), backend=backend, out=tmp_path / "run").complete
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("name", ["", ":59871"])
def test_no_display(name, sumocfg, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", name)
    with pytest.raises(bridge.InputError, match=r"DISPLAY.*--gui"):
        bridge.run(sumocfg(TRAFFIC), gui=True, out=tmp_path / "run")


def test_a_load_error_in_the_gui_is_quoted(sumocfg, display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", display)
    with pytest.raises(bridge.InputError, match=r"SUMO could not start: Error: .*test_session\.py"):
        bridge.run(sumocfg(TRAFFIC), gui=True, sumo_options=["--net-file", __file__], out=tmp_path / "run")


@posix_only
def test_a_port_that_is_taken_meanwhile_is_given_up_for_another(sumocfg, monkeypatch, tmp_path):
    config, ports, launch = sumocfg(TRAFFIC, end=5), [], subprocess.Popen

    def take_the_first_port(arguments, **options):
        if "--remote-port" in arguments:
            ports.append(int(arguments[-1]))
            if len(ports) == 1:
                rival.bind(("127.0.0.1", ports[0]))
        return launch(arguments, **options)

    with socket.socket() as rival:
        monkeypatch.setattr(subprocess, "Popen", take_the_first_port)
        assert bridge.run(config, backend="traci", lockstep=True, out=tmp_path / "run").complete
    assert len(set(ports)) == 2


def test_an_interrupt_ends_a_sumo_that_still_waits_for_its_client(sumocfg, monkeypatch, tmp_path):
    def interrupt_once_it_listens(*_):
        (child,) = (each for each in psutil.Process().children() if "sumo" in each.name())
        wait_until(lambda: any(each.status == psutil.CONN_LISTEN for each in child.net_connections()))
        raise KeyboardInterrupt

    monkeypatch.setattr(simulator, "_open_connection", interrupt_once_it_listens)
    with pytest.raises(KeyboardInterrupt):
        bridge.run(sumocfg(TRAFFIC), backend="traci", lockstep=True, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_nobody_listening(monkeypatch, tmp_path):
    monkeypatch.setattr(simulator, "_CONNECT_WAIT_S", 0.2)
    with pytest.raises(bridge.InputError, match=r"No SUMO answers.*--remote-port"):
        bridge.run(connect=f"127.0.0.1:{free_port()}", out=tmp_path / "run")


def test_without_libsumo_runs_use_traci(sumocfg, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "libsumo", None)
    assert bridge.run(sumocfg(TRAFFIC, end=5), out=tmp_path / "run").manifest["source"] == "traci"
    with pytest.raises(bridge.InputError, match="--backend traci"):
        bridge.run(sumocfg(TRAFFIC, end=5), backend="libsumo", out=tmp_path / "other")


def test_a_stale_sumo_home_and_awkward_paths_just_work(backend, sumocfg, monkeypatch, tmp_path):
    expected = bridge.run(sumocfg(TRAFFIC, end=20), "ethgsc", out=tmp_path / "plain").digest
    folder = tmp_path / "بغداد, first try"
    (tmp_path / "old" / "bin").mkdir(parents=True)
    monkeypatch.setenv("SUMO_HOME", str(tmp_path / "old"))
    config = sumocfg(TRAFFIC, folder, end=20, tripinfo_output="trips.xml")
    result = bridge.run(config, "ethgsc", backend=backend, out=folder / "نتيجة, 1")
    assert result.digest == expected
    assert (result.folder / "sumo" / "trips.xml").exists()
    assert not (folder / "trips.xml").exists()


def test_a_result_is_replaced_only_on_request_and_only_by_a_run_that_starts(sumocfg, tmp_path):
    config, out = sumocfg(TRAFFIC, end=20), tmp_path / "run"
    first = bridge.run(config, out=out, decisions=True)
    (out / "notes.txt").write_text("mine", encoding="utf-8")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(bridge.InputError, match="--overwrite"):
        bridge.run(config, out=out)
    with pytest.raises(bridge.InputError, match="no multiple"):
        bridge.run(config, out=out, overwrite=True, interval=0.5)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    assert bridge.run(config, out=out, overwrite=True, range=50).digest != first.digest
    assert {path.name for path in out.iterdir()} == before.keys() - {"decisions.csv"}
