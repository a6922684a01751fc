"""The manual's commands and snippets run as they stand, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FROM_THE_WHEEL = "write-an-engine.md"


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def follow(page, folder, **variables):
    """Do what a reader does: save the blocks that name a file, and run the shell and Python ones."""
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    for language, text in blocks(page):
        if named := re.match(r"# file: (\S+)\n", text):
            (folder / named[1]).write_text(text[named.end() :], encoding="utf-8")
        elif language in ("sh", "python"):
            program = ["bash", "-euc"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run([*program, text], cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name != FROM_THE_WHEEL and {"sh", "python"} & dict(blocks(page)).keys()],
    ids=lambda page: page.name,
)
def test_the_page_runs(page, tmp_path):
    follow(page, tmp_path)


def test_write_an_engine_works_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site, work = tmp_path / "site", tmp_path / "work"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    work.mkdir()
    where = [sys.executable, "-c", "import bridge.paths; print(bridge.paths.MAP_RECIPES)"]
    shown = subprocess.run(
        where, cwd=work, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert Path(shown.stdout.strip()) == site / "bridge" / "maps"
    follow(ROOT / "docs" / FROM_THE_WHEEL, work, PYTHONPATH=str(site))
    assert "head_trust" in (work / "third" / "summary.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
