import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_only_the_screen_is_published_and_only_on_loopback():
    compose = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_bytes())
    services = compose["services"]
    ports = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert ports == {"gui": ["127.0.0.1:${GUI_PORT:-6080}:6080"]}
    assert compose["networks"]["cluster"]["internal"]
    for name in ("scheduler", "worker"):
        assert services[name]["networks"] == ["cluster"]
        assert not services[name].keys() & {"volumes", "container_name", "network_mode"}


def test_every_dependency_is_locked_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    locked = {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in pins}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [text for texts in project["optional-dependencies"].values() for text in texts]
    for wanted in map(Requirement, [*project["dependencies"], *extras]):
        if wanted.name != project["name"]:
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier
