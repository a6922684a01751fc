import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import bridge

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_trust_engine_and_the_metric_run_with_no_other_option(tmp_path):
    assert len((EXAMPLES / "trust_engine.py").read_text(encoding="utf-8").splitlines()) < 30
    engine, metric = (
        f"{EXAMPLES}/trust_engine.py:TrustEngine",
        f"{EXAMPLES}/custom_metric.py:distance_to_head_m",
    )
    summary = bridge.run(engines=engine, metrics=metric, duration=20, out=tmp_path).summary.iloc[0]
    assert summary.coverage > 0.8
    assert 50 < summary.distance_to_head_m < 200


def test_the_own_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(str(EXAMPLES / "own_loop.py"))["clusters"].result
    assert result.complete
    assert result.timeline.time.tolist() == list(range(20, 40))


def test_the_regression_check_passes_until_the_engine_changes(tmp_path):
    def outcome():
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "-p",
            "no:hypothesispytest",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()[-1]

    for name in ("trust_engine.py", "test_regression.py"):
        shutil.copy(EXAMPLES / name, tmp_path)
    assert outcome().startswith("1 passed, 1 skipped")
    assert outcome().startswith("2 passed")
    engine = tmp_path / "trust_engine.py"
    engine.write_text(engine.read_text(encoding="utf-8").replace("= 0.5", "= 0.1"), encoding="utf-8")
    assert outcome().startswith("1 failed, 1 passed")
