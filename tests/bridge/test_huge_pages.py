import mmap
import re
import subprocess
import sys

import pytest

from bridge import huge_pages

GATHER = """
from bridge import huge_pages
data = bytes(range(256)) * 2**16
huge_pages.gather()
print(open("/proc/self/smaps_rollup").read())
assert data == bytes(range(256)) * 2**16
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has them")
def test_memory_moves_to_huge_pages_unchanged():
    with mmap.mmap(-1, 2**22, mmap.MAP_PRIVATE) as trial:
        trial.write(bytes(2**22))
        try:
            trial.madvise(huge_pages._COLLAPSE)
        except OSError as refusal:
            pytest.skip(f"this kernel gives none: {refusal}")
    printed = subprocess.check_output([sys.executable, "-c", GATHER], text=True)

    assert int(re.search(r"AnonHugePages: +(\d+) kB", printed)[1]) >= 14 * 1024
