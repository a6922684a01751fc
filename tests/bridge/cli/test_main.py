import os
import subprocess
import sys

import pytest

import bridge
from bridge.cli.main import build_app
from clustering.registry import built_in_names
from tests.sumo_support import COMMAND, TRAFFIC, command


def test_run_prints_a_table_and_passes_options_to_sumo(sumocfg, tmp_path):
    label = "sdpc,label=[bold]=ours"
    done = command(
        "run",
        sumocfg(TRAFFIC),
        "--engine",
        label,
        "--duration",
        30,
        "--",
        "--tripinfo-output",
        "trips.xml",
        cwd=tmp_path,
    )
    assert (done.returncode, done.stderr) == (0, "")
    (folder,) = (tmp_path / "results").iterdir()
    summary = bridge.Result(folder).summary.iloc[0]
    for shown in ("[bold]=ours", f"{summary.coverage:#.3g}", "mean speed", "teleports 0", folder.name):
        assert shown in done.stdout
    assert (tmp_path / "trips.xml").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(sumocfg, tmp_path):
    screen, terminal = os.openpty()
    arguments, env = [*COMMAND, "run", sumocfg(TRAFFIC)], os.environ | {"TERM": "xterm"}
    subprocess.run(arguments, cwd=tmp_path, stderr=terminal, stdout=subprocess.DEVNULL, env=env, check=True)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"Preparing" in shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--engine spdc", "Did you mean 'sdpc'"),
        ("berln", "Did you mean 'berlin'"),
        ("--range -5", "range='-5'"),
        ("--duration nan", "finite"),
        ("--vehicles 1e12", "vehicles="),
        ("--interval 1.5", "no multiple of the step"),
        ("--classes bicycel", "Did you mean 'bicycle'"),
        ("--attribute trust", "trust=uniform"),
        ("--metric mine.py", "file.py:function"),
        ("--gui --backend libsumo", "traci only"),
        ("--client-order 2", "does not apply"),
        ("--gui-delay 5", "--gui-delay does not apply"),
        ("--no-lines", "--no-lines does not apply"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, complaint, tmp_path, capsys):
    with pytest.raises(SystemExit) as stopped:
        build_app()(["run", *arguments.split(), "--out", str(tmp_path / "run")])
    output = capsys.readouterr()
    assert (stopped.value.code, output.out, output.err.count("\n")) == (2, "", 1)
    assert complaint in output.err
    assert not (tmp_path / "run").exists()


def test_engines_lists_names_and_parameters(capsys):
    build_app()(["engines", "--names"], standalone_mode=False)
    assert capsys.readouterr().out.split() == built_in_names()
    build_app()(["engines", "sdpc"], standalone_mode=False)
    assert "ssa, pso, exact" in capsys.readouterr().out
    assert bridge.engines().set_index("engine").kind["ethgsc"] == "centralised"


def test_help_loads_no_heavy_library():
    script = "import sys; from bridge.cli.main import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "pandas", "libsumo", "traci"} & set(loaded.split())
