"""From an experiment file to its studies and cells."""

import itertools
import json
import math
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from bridge.experiments.job import Job
from bridge.named_files import as_text, join_spec
from bridge.paths import SUMO_CONFIGS
from bridge.settings.run import RunSettings
from clustering.errors import InputError, unknown_name
from clustering.options import split_spec

SHIPPED = SUMO_CONFIGS / "experiments"
MAX_CELLS = 20_000
MAX_ENGINES = 200
_OWN_KEYS = ("seeds", "against", "description")
_NOT_IN_A_SWEEP = ("gui", "connect", "client_order")


@dataclass
class Study:
    name: str
    """Empty in a file that has no `studies`."""
    description: str
    axes: dict[str, list[Any]]
    """The values of each setting that varies, then of each engine parameter, named `family.parameter`."""
    engines: list[dict[str, Any]]
    """Each variant's `label`, its `family`, and its `values` on the family's axes."""
    against: str
    seeds: list[int]


@dataclass
class Cell:
    """One pass of the traffic."""

    study: str
    values: dict[str, Any]
    seed: int
    job: Job

    def __str__(self) -> str:
        values = {**self.values, "seed": self.seed}
        return " ".join(filter(None, [self.study, *(f"{name}={value}" for name, value in values.items())]))


@dataclass
class Experiment:
    name: str
    contents: dict[str, Any]
    overrides: dict[str, Any]
    studies: list[Study]
    cells: list[Cell]
    text: str = ""


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load(
    source: str | os.PathLike[str] | Mapping[str, Any],
    overrides: Mapping[str, Any],
    only: Collection[str] = (),
) -> Experiment:
    """`source` is a file, a shipped experiment's name, or what a file would hold. `only` picks studies."""
    if isinstance(source, Mapping):
        name, folder, text, contents = "sweep", Path.cwd(), "", _plain(source)
    else:
        path = _find(os.fspath(source))
        name, folder, (text, contents) = path.stem, path.parent, _read(path)
    shared, overrides = _keys(contents), _keys(_plain(overrides))
    tables = shared.pop("studies", None) or {"": {}}
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError("Write each study as a table of its own, under a line [studies.NAME].")
    for unknown in set(only) - set(tables):
        raise InputError(unknown_name("study", unknown, filter(None, tables)))
    experiment = Experiment(name, contents, overrides, [], [], text)
    for title, table in tables.items():
        if not only or title in only:
            try:
                _add_study(experiment, title, {**shared, **_keys(table), **overrides}, folder)
            except InputError as error:
                raise InputError(f"Study {title!r}: {error}" if title else str(error)) from None
    return experiment


def _find(name: str) -> Path:
    if os.path.isfile(name):  # noqa: PTH113 (it takes any text)
        return Path(name).absolute()
    if name in shipped_names():
        return SHIPPED / f"{name}.toml"
    if Path(name).suffix or Path(name).name != name:
        raise InputError(f"There is no experiment file {name}. Check the path.")
    raise InputError(f"{unknown_name('experiment', name, shipped_names())} Or give a .toml file.")


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        contents = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and write paths with /."
        ) from None
    if not contents:
        raise InputError(f'{path} sets nothing. Give at least one setting, such as engines = ["sdpc"].')
    return text, _plain(contents)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON holds them: paths become text, and ranges and arrays lists."""

    def convert(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, range) or hasattr(value, "tolist"):
            return list(value) if isinstance(value, range) else value.tolist()
        raise InputError(
            f"An experiment cannot hold {value!r}. Give numbers, text and lists, and code as file.py:name."
        )

    return dict(json.loads(json.dumps(dict(values), default=convert)))


def _keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """With the command line's spellings, such as `max-speed`, turned into the settings' own."""
    if isinstance(table.get("seeds"), int):  # It could be a seed, or how many.
        raise InputError(f"Give the seeds as a list, such as [{table['seeds']}] or [1, 2, 3].")
    plural = {"seed": "seeds", "engine": "engines", "metric": "metrics"}
    spelled = {plural.get(key, key.replace("-", "_")): value for key, value in table.items()}
    if len(spelled) < len(table):
        raise InputError(f"Two of {', '.join(table)} are the same setting. Keep one.")
    return {key: value for key, value in spelled.items() if value is not None}


def _add_study(experiment: Experiment, name: str, table: dict[str, Any], folder: Path) -> None:
    for key in table:
        if key not in (known := [*RunSettings.model_fields, *_OWN_KEYS]):
            raise InputError(unknown_name("setting", key, known))
        if key in _NOT_IN_A_SWEEP and table[key] is not False:
            raise InputError(f"A sweep starts its own SUMO, headless. Leave out {key}.")
    description = str(table.pop("description", ""))
    specs, engines, engine_axes = _variants(table.pop("engines", list(RunSettings().engines)))
    labels = [engine["label"] for engine in engines]
    against = as_text(table.pop("against", labels[0]))
    if against not in labels:
        raise InputError(unknown_name("engine to compare against,", against, labels))
    choices = {key: _choices(key, value) for key, value in table.items() if key != "seeds"}
    axes = [key for key, value in table.items() if key in choices and choices[key] is value]
    seeds = _distinct("seeds", _listed(table["seeds"])) if "seeds" in table else [None]
    if len(experiment.cells) + len(seeds) * math.prod(map(len, choices.values())) > MAX_CELLS:
        raise InputError(f"The experiment has more than {MAX_CELLS:,} cells. Split it, or use fewer values.")
    cells = []
    for *values, seed in itertools.product(*choices.values(), seeds):
        asked = {"positions": False, **dict(zip(choices, values, strict=True)), "engines": specs}
        settings = RunSettings.parse(asked if seed is None else asked | {"seed": seed})
        place = {key: shown(asked[key]) for key in axes}
        cells.append(Cell(name, place, settings.seed, Job(settings.given(), labels, str(folder))))
    if len({json.dumps(cell.job.settings) for cell in cells}) < len(cells):
        raise InputError("Two values in a list mean the same, and would count twice. Keep one.")
    all_axes = {key: [shown(value) for value in choices[key]] for key in axes} | engine_axes
    used_seeds = list(dict.fromkeys(cell.seed for cell in cells))
    experiment.studies.append(Study(name, description, all_axes, engines, against, used_seeds))
    experiment.cells += cells


def shown(value: Any) -> Any:
    """A setting's value in a table: a number, or text."""
    if isinstance(value, list):
        return " ".join(map(as_text, value)) or "none"
    return as_text(value) if isinstance(value, bool) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _choices(key: str, value: Any) -> list[Any]:
    """`value` itself if it is an axis. A setting that takes a list has a list of lists for one."""
    kind = RunSettings.model_fields[key].annotation
    if bool not in (kind, *get_args(kind)) and any(isinstance(item, bool) for item in _listed(value)):
        raise InputError(f"Bad setting {key}={value!r}: it is no switch, so give it a value.")
    if get_origin(kind) is tuple:
        is_axis = isinstance(value, list) and any(isinstance(item, list) for item in value)
        return _distinct(key, value) if is_axis else [_listed(value)]
    return _distinct(key, value) if isinstance(value, list) else [value]


def _distinct(key: str, values: list[Any]) -> list[Any]:
    if not values:
        raise InputError(f"The list for {key} is empty. Give a value, or leave it out.")
    if len({value if type(value) in (int, float) else repr(value) for value in values}) < len(values):
        raise InputError(f"The list for {key} holds a value twice. Keep one.")
    if key == "seeds" and not all(type(value) is int for value in values):
        raise InputError(f"Bad seeds {values!r}: give whole numbers, such as [1, 2, 3].")
    return values


def _variants(entries: Any) -> tuple[list[str], list[dict[str, Any]], dict[str, list[Any]]]:
    """The spec and the description of each engine in a pass, and the axes of their parameters."""
    specs: list[str] = []
    engines: list[dict[str, Any]] = []
    axes: dict[str, list[Any]] = {}
    for entry in _distinct("engines", _listed(entries)):
        name, fixed, varied = _engine_entry(entry)
        family = as_text(fixed.get("label", entry if isinstance(entry, str) else join_spec(name, fixed)))
        if any(engine["family"] == family for engine in engines):  # A report would pool them.
            raise InputError(
                f'Two engines are called {family!r}. Give one a name of its own: label = "other".'
            )
        if len(specs) + math.prod(map(len, varied.values())) > MAX_ENGINES:
            raise InputError(f"A pass would hold more than {MAX_ENGINES} engines. Split it into studies.")
        for key, values in varied.items():
            axes[f"{family}.{key}"] = list(map(shown, values))
        for combination in itertools.product(*varied.values()):
            own = dict(zip(varied, combination, strict=True))
            label = join_spec(family, own)
            if "label" in fixed:  # A spec's label cannot hold a comma before a key.
                label = " ".join([family, *(f"{key}={as_text(value)}" for key, value in own.items())])
            parameters = fixed | own | ({"label": label} if "label" in fixed else {})
            specs.append(entry if isinstance(entry, str) else join_spec(name, parameters))
            place = {f"{family}.{key}": shown(value) for key, value in own.items()}
            engines.append({"label": label, "family": family, "values": place})
    return specs, engines, axes


def _engine_entry(entry: Any) -> tuple[str, dict[str, Any], dict[str, list[Any]]]:
    """An engine's name, its fixed parameters, and those given as lists."""
    table = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(table, dict) or not isinstance(table.get("name"), str):
        raise InputError(
            f'Bad engine {entry!r}: write "sdpc", or {{ name = "sdpc", population = [10, 30] }}.'
        )
    name, in_spec = split_spec(table["name"])
    given = in_spec | {key.replace("-", "_"): value for key, value in table.items() if key != "name"}
    varied = {key: _distinct(key, value) for key, value in given.items() if isinstance(value, list)}
    if "label" in varied or re.search(r",\s*[\w-]+\s*=", str(given.get("label", ""))):
        raise InputError(f"Bad label {given['label']!r}: give one text, with no comma before a key=value.")
    return name, {key: value for key, value in given.items() if key not in varied}, varied
