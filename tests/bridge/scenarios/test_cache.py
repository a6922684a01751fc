import hashlib
import os
import subprocess
import sys
from unittest import mock

import pytest

from bridge.scenarios import cache
from bridge.scenarios.cache import cached, file_hash
from clustering.errors import InputError

RACER = """
import sys, time
from bridge.scenarios.cache import cached

def build(folder):
    print("built")
    (folder / "first").touch()
    time.sleep(0.3)
    (folder / "second").touch()

print(len(list(cached("race", [sys.argv[1]], build).iterdir())))
"""


def test_parallel_processes_build_once_and_see_it_whole(tmp_path):
    command = [sys.executable, "-c", RACER, str(tmp_path)]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") for _ in range(3)]
    assert sorted(racer.communicate()[0] for racer in racers) == ["2\n", "2\n", "built\n2\n"]


def test_a_file_is_read_once_unless_it_is_fresh_or_has_changed(tmp_path, monkeypatch):
    path = tmp_path / "file"
    path.write_bytes(b"one")
    monkeypatch.setattr(hashlib, "file_digest", reads := mock.Mock(wraps=hashlib.file_digest))
    for settled_s, so_far in ((3600, 2), (-1, 3)):
        monkeypatch.setattr(cache, "_SETTLED_S", settled_s)
        assert file_hash(path) == file_hash(path) == hashlib.sha256(b"one").hexdigest()
        assert reads.call_count == so_far
    path.write_bytes(b"two")
    os.utime(path, (1e9, 1e9))
    assert file_hash(path) == hashlib.sha256(b"two").hexdigest()


def test_an_interrupted_build_leaves_nothing(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("test", [tmp_path], interrupted)
    folder = cached("test", [tmp_path], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_a_cache_that_cannot_be_written_names_the_cure(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VANET_BRIDGE_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match="Set VANET_BRIDGE_CACHE"):
        cached("test", [], lambda _: None)
