import sys

import pytest

from clustering.errors import InputError
from clustering.registry import create_engine, create_engines, engine_names

PLUG_IN = """
from __future__ import annotations
from typing import Literal
from pydantic import Field
from clustering import WeightedEngine

class Mine(WeightedEngine):
    weight: float = Field(default=0.5, le=1)
    mode: Literal["a", "b"] = "a"

    def scores(self, view):
        return {}
"""


@pytest.fixture
def plug_in(tmp_path):
    path = tmp_path / "my engines, new" / "mine.py"
    path.parent.mkdir()
    path.write_text(PLUG_IN, encoding="utf-8-sig")
    return path


def test_a_spec_is_the_label_unless_it_sets_one(plug_in):
    label, engine = create_engine(f"{plug_in}:Mine, weight=0.25,merge=true")
    assert (label, engine.parameters) == (
        f"{plug_in}:Mine, weight=0.25,merge=true",
        engine.parameters | {"weight": 0.25, "merge": True, "mode": "a"},
    )
    assert create_engine(f"{plug_in},label=ours")[0] == "ours"


def test_an_edit_is_seen_at_once(plug_in):
    create_engine(str(plug_in))
    plug_in.write_text(PLUG_IN.replace("0.5", "0.7"), encoding="utf-8")
    assert create_engine(str(plug_in))[1].weight == 0.7


def test_an_installed_package_adds_an_engine(plug_in, monkeypatch):
    record = plug_in.parent / "mine-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1.0\n", encoding="utf-8")
    (record / "entry_points.txt").write_text("[vanet_bridge.engines]\ntheirs = mine:Mine\n", encoding="utf-8")
    monkeypatch.syspath_prepend(plug_in.parent)
    assert "theirs" in engine_names()
    assert create_engine("theirs,mode=b")[1].mode == "b"


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("spdc", "Did you mean 'sdpc'"),
        ("sdpc,serach=pso", "Unknown sdpc parameter 'serach'. Did you mean 'search'"),
        ("sdpc,population=-3", "population='-3'"),
        ("sdpc,tolerance=nan", "finite"),
        ("{path}:Mien", "Did you mean 'Mine'"),
        ("{path}:Field", "not a subclass"),
        ("{path}:WeightedEngine", "must define the method scores"),
        ("{path}:Mine,weight=2", "less than or equal to 1"),
        ("{path}:Mine,alpha=2", "such as `alpha: float = 1.0`"),
        ("sdpc,ethgsc", "one engine at a time"),
        ("absent.py:Mine", "no file 'absent.py'"),
    ],
)
def test_bad_specs(spec, complaint, plug_in):
    with pytest.raises(InputError, match=complaint):
        create_engine(spec.format(path=plug_in))


def test_a_syntax_error_shows_its_line(plug_in):
    plug_in.write_text("x = 1\nclass Mine(:\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"(?s)line 2.*SyntaxError"):
        create_engine(str(plug_in))


def test_labels_must_differ():
    with pytest.raises(InputError, match="label=NAME"):
        create_engines(["sdpc", "sdpc"])


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("", "def __init__(self, weight=0.5): self.weight = weight"),
        ("import dataclasses\n@dataclasses.dataclass", "pass"),
    ],
)
def test_an_own_init_gets_typed_values_and_keeps_inherited_defaults(header, body, tmp_path):
    source = f"{header}\nclass Mine(WeightedEngine):\n weight: float = 0.5\n {body}\n scores = dict"
    (tmp_path / "own.py").write_text(f"from clustering import WeightedEngine\n{source}", encoding="utf-8")
    assert create_engine(f"{tmp_path / 'own.py'},weight=2")[1].parameters == {"merge": False, "weight": 2}


def test_two_versions_of_a_plug_in_each_get_their_own_helpers(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    for version in "12":
        (tmp_path / version).mkdir()
        (tmp_path / version / "my_weights.py").write_text(f"W = 0.{version}", encoding="utf-8")
        source = PLUG_IN.replace("class", "from my_weights import W\nclass").replace("0.5", "W")
        (tmp_path / version / "mine.py").write_text(source, encoding="utf-8")
    weights = [create_engine(str(tmp_path / version / "mine.py"))[1].weight for version in "121"]
    assert weights == [0.1, 0.2, 0.1]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("attributes = ['trust']", "must give each name a distribution"),
        ("attributes = {'trust': 0.5}", "must give each name a distribution"),
        ("needs = 'class'", r"needs = \['class'\]"),
        ("needs = None", "list of names"),
        ("def needs(self): return ['road']", "list of names"),
    ],
)
def test_declarations_of_the_wrong_form(line, complaint, plug_in):
    plug_in.write_text(f"{PLUG_IN}    {line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=complaint):
        create_engines([str(plug_in)])


def test_a_parameter_may_be_an_array(plug_in):
    plug_in.write_text(
        f"{PLUG_IN}    mix: np.ndarray = np.ones(2)\n".replace("from t", "import numpy as np\nfrom t"),
        encoding="utf-8",
    )
    assert create_engine(str(plug_in))[1].mix.tolist() == [1, 1]
