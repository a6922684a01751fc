import subprocess
import sys

from clustering.arrays import kernel

HEAD = "from clustering.arrays import kernel\n"


def test_a_kernel_is_loaded_until_one_that_it_calls_changes(tmp_path):
    def run():
        script = "from outer import outer; print(outer(), sum(outer.compiled.stats.cache_hits.values()))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, text=True).split()

    (tmp_path / "outer.py").write_text(
        f"import inner\n{HEAD}@kernel\ndef outer(): return inner.inner()", "utf-8"
    )
    (tmp_path / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return 1", "utf-8")
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    (tmp_path / "inner.py").write_text(f"{HEAD}@kernel\ndef inner(): return 22", "utf-8")
    assert run() == ["22", "0"]


def test_a_local_kernel_may_call_another():
    @kernel
    def inner(value):
        return value + 1

    @kernel
    def outer(value):
        return 2 * inner(value)

    assert outer(1) == 4
