"""Laying a scenario out afresh: for one run, or as a folder to keep."""

import re
import shutil
import tempfile
from pathlib import Path, PureWindowsPath

from bridge.scenarios import sumo_config, xml_files
from bridge.scenarios.scenario import BUILDINGS_SUFFIX, CREDIT_SUFFIX, SumoScenario
from clustering.errors import InputError

CONFIG_NAME = "scenario.sumocfg"
_BUILDINGS_NAME = Path(CONFIG_NAME).with_suffix(BUILDINGS_SUFFIX).name
_CREDIT_NAME = Path(CONFIG_NAME).with_suffix(CREDIT_SUFFIX).name
_OUTPUTS_LINK = "outputs.link"
# These would make SUMO wait for a client, stop before simulating, or draw a new seed each time.
# `osg-view` is unknown to a SUMO built without 3D, as the wheels are.
_DROPPED = frozenset(
    {"remote-port", "num-clients", "random", "configuration-file", "osg-view"}
    | {"save-configuration", "save-template", "save-schema"}
)
_NO_FILE = re.compile(r"stdout|stderr|-|nul|/dev/null|[\w.-]+:\d+", re.IGNORECASE)


def sumo_arguments(scenario: SumoScenario, work: Path, outputs: Path) -> list[str]:
    """The arguments that run `scenario` from any directory, with the outputs that it names under `outputs`.

    `work` is an empty folder that must outlive the run. The only option among the arguments is `-c`, so any
    other may follow, and overrides the configuration.
    """
    work = work.absolute()
    if "," in str(work):
        raise InputError(f"SUMO cannot read from {work}: set TMPDIR to a path with no comma.")
    layout = _Layout(scenario, work, outputs.absolute())
    options = layout.options()
    if scenario.generated:
        options["end"] = _end(scenario, options)
    sumo_config.write(work / CONFIG_NAME, options)
    return ["-c", str(work / CONFIG_NAME)]


def export(scenario: SumoScenario, out: Path) -> Path:
    """Write `scenario` and all it needs into the new or empty folder `out`. Returns the configuration."""
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} exists, and was left as it is. Give a new or empty folder.")
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=out) as draft:
            _write_export(scenario, Path(draft))
            # The configuration comes last, so that a folder that has one is whole.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == CONFIG_NAME):
                file.rename(out / file.name)
    except OSError as error:
        raise InputError(f"Cannot export to {out}: {error.strerror}. Give another folder.") from None
    return out / CONFIG_NAME


def _write_export(scenario: SumoScenario, folder: Path) -> None:
    layout = _Layout(scenario, folder, outputs=None)
    options = layout.options()
    if scenario.duration_s is not None:
        options["end"] = _end(scenario, options)
    sumo_config.write(folder / CONFIG_NAME, options)
    for polygons in scenario.polygons:
        if polygons not in layout.placed:
            shutil.copyfile(polygons, folder / _BUILDINGS_NAME)
    if scenario.credit:
        (folder / _CREDIT_NAME).write_text(scenario.credit + "\n", encoding="utf-8", newline="\n")


def _end(scenario: SumoScenario, options: dict[str, str]) -> str:
    wanted = sumo_config.seconds(options, "begin", 0) + scenario.warmup_s + (scenario.duration_s or 0)
    own = sumo_config.seconds(options, "end", -1)
    return f"{wanted if own < 0 else min(own, wanted):.12g}"


class _Layout:
    """Gives each input and output its new name.

    Without `outputs`, every input is copied into `folder` and all names are relative. With it, only the
    inputs that cannot stay are: those that name outputs, and those whose path SUMO would split.
    """

    def __init__(self, scenario: SumoScenario, folder: Path, outputs: Path | None) -> None:
        self._scenario = scenario
        self._folder = folder
        self._outputs = outputs
        self._own = sumo_config.read(scenario.config)
        # Folded into the scenario's own outputs, since SUMO would apply them to the user's further ones too.
        self._prefix = self._own.pop("output-prefix", "")
        self._suffix = self._own.pop("output-suffix", "")
        self._taken = {CONFIG_NAME, _BUILDINGS_NAME, _CREDIT_NAME, _OUTPUTS_LINK}
        self._written: dict[Path, str] = {}
        self.placed: dict[Path, str] = {}

    def options(self) -> dict[str, str]:
        """The new configuration. The files that it names are in place on return."""
        config = self._scenario.config
        options = {name: value for name, value in self._own.items() if name not in _DROPPED}
        if "save-state.files" not in options and options.keys() & {"save-state.times", "save-state.period"}:
            options.setdefault("save-state.prefix", "state")
        if any(name.startswith("device.ssm.") for name in options):
            options.setdefault("device.ssm.file", "ssm.xml")  # Otherwise a file per vehicle, wherever we are.
        for option, value in options.items():
            if option in sumo_config.INPUT_OPTIONS or sumo_config.is_output(option):
                rename = self._input if option in sumo_config.INPUT_OPTIONS else self._output
                names = [rename(name, config) for name in sumo_config.file_names(value)]
                options[option] = sumo_config.file_list(option, names)
        if self._scenario.sumo_seed is not None:
            options["seed"] = str(self._scenario.sumo_seed)
        return options

    def _input(self, name: str, named_in: Path) -> str:
        path = sumo_config.locate(name, named_in)
        if path in self.placed:
            return self.placed[path]
        refers = path in self._scenario.referring
        if not path.is_file():
            return str(path) if path.is_dir() else name
        if self._outputs and path not in self._scenario.writing and "," not in str(path):
            return str(path)
        self.placed[path] = self._new_name(path.name.removesuffix(".gz") if refers else path.name)
        target = self._folder / self.placed[path]
        if refers:
            xml_files.rewrite(
                path, target, lambda name: self._input(name, path), lambda name: self._output(name, path)
            )
        else:
            shutil.copyfile(path, target)
        return self.placed[path]

    def _output(self, name: str, named_in: Path) -> str:
        if _NO_FILE.fullmatch(name):
            return name
        path = sumo_config.locate(name, named_in)
        if path not in self._written:
            stem, dot, extension = path.name.partition(".")
            affixed = PureWindowsPath(self._prefix + stem + self._suffix + dot + extension).name
            self._written[path] = self._new_name(affixed)
        if self._outputs is None:
            return self._written[path]
        return str(self._output_folder(self._outputs) / self._written[path])

    def _output_folder(self, outputs: Path) -> Path:
        """`outputs`, or a link to it if SUMO would misread it: it drops the spaces around a comma."""
        link = self._folder / _OUTPUTS_LINK
        try:
            outputs.mkdir(parents=True, exist_ok=True)
            if not re.search("," if "save-state.files" in self._own else r",\s|\s,", str(outputs)):
                return outputs
            if not link.is_symlink():
                link.symlink_to(outputs, target_is_directory=True)
        except OSError as error:
            raise InputError(
                f"SUMO cannot write to {outputs}: {error.strerror}. Give another folder, with no comma."
            ) from None
        return link

    def _new_name(self, name: str) -> str:
        name = sumo_config.unused_name(re.sub("[,%]", "_", name), self._taken)
        self._taken.add(name)
        return name
