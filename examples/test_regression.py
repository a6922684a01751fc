"""A regression check for your own CI. Run it with pytest.

The first run stores a baseline beside this file, and skips: commit that folder. Later runs must match it.
"""

from pathlib import Path

import pytest

import bridge
from clustering import check_engine

HERE = Path(__file__).parent
ENGINE = f"{HERE / 'trust_engine.py'}:TrustEngine,label=trust"
SETTINGS = {"vehicles": 60, "duration": 30, "seed": 1, "positions": False}


def test_engine_is_sound():
    check_engine(ENGINE)


def test_results_have_not_changed(tmp_path):
    baseline = HERE / "baseline"
    if not baseline.exists():
        bridge.run("berlin", [ENGINE], out=baseline, **SETTINGS)
        pytest.skip(f"stored a new baseline in {baseline}")
    result = bridge.run("berlin", [ENGINE], out=tmp_path, **SETTINGS)
    comparison = bridge.check(result.folder, against=baseline, rtol=1e-6)
    assert comparison.matched, str(comparison)
