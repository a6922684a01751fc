"""A user's `.sumocfg`: checked and hashed, and otherwise left as it is."""

from pathlib import Path

from bridge.scenarios import sumo_config, xml_files
from bridge.scenarios.cache import file_hash
from bridge.scenarios.scenario import BUILDINGS_SUFFIX, CREDIT_SUFFIX, SumoScenario
from bridge.settings.scenario import ScenarioSettings
from clustering.errors import InputError

_XML_OPTIONS = frozenset({"net-file", "route-files", "additional-files", "gui-settings-file"})
_NO_DEMAND = ("net", "osm", "fcd-export", "tripinfos", "configuration", "sumoConfiguration", "html")


def load(config: Path, settings: ScenarioSettings) -> SumoScenario:
    """The scenario that `config` describes."""
    options = sumo_config.read(config)
    _check(config, options, settings)
    inputs = _Inputs()
    inputs.add(config, config, is_xml=False)
    for option, value in options.items():
        if option in sumo_config.INPUT_OPTIONS:
            for name in sumo_config.file_names(value):
                path = sumo_config.locate(name, config)
                if path.is_file() or option != "phemlight-path":  # SUMO finds emission data by itself.
                    inputs.add(path, config, is_xml=option in _XML_OPTIONS)
    network = sumo_config.locate(sumo_config.file_names(options["net-file"])[0], config)
    xml_files.require_root(network, inputs.surveys[network].root, "net", "a SUMO network")
    for name in sumo_config.file_names(options.get("route-files", "")):
        routes = sumo_config.locate(name, config)
        # SUMO takes several roots here, and of any other it only warns, and runs with empty roads.
        if inputs.surveys[routes].root in _NO_DEMAND:
            xml_files.require_root(routes, inputs.surveys[routes].root, "routes", "a route file")
    buildings, credit = config.with_suffix(BUILDINGS_SUFFIX), config.with_suffix(CREDIT_SUFFIX)
    if buildings.is_file():
        inputs.add(sumo_config.locate(buildings.name, config), config, is_xml=True)
    return SumoScenario(
        config=config,
        network=network,
        polygons=tuple(path for path, found in inputs.surveys.items() if "poly" in found.elements),
        warmup_s=settings.warmup or 0.0,
        duration_s=settings.duration,
        sumo_seed=settings.seed if "seed" in settings.model_fields_set else None,
        inputs=inputs.by_name(),
        credit=credit.read_text(encoding="utf-8", errors="replace").strip() if credit.is_file() else "",
        generated=False,
        referring=frozenset(path for path, found in inputs.surveys.items() if found.reads or found.writes),
        writing=frozenset(inputs.writing),
        named_outputs=frozenset(name for found in inputs.surveys.values() for name in found.writes),
    )


def _check(config: Path, options: dict[str, str], settings: ScenarioSettings) -> None:
    if not sumo_config.file_names(options.get("net-file", "")):
        raise InputError(
            f"{config} names no net-file, so it is no SUMO configuration. Give a .sumocfg that does."
        )
    if options.get("mesosim", "").lower() in xml_files.TRUE:
        raise InputError(
            f"{config} turns on mesosim, in which vehicles have no true positions. Remove that option."
        )
    begin, end = sumo_config.seconds(options, "begin", 0), sumo_config.seconds(options, "end", -1)
    if settings.warmup and 0 <= end <= begin + settings.warmup:
        raise InputError(
            f"{config} lasts {end - begin:g} s, so a warm-up of {settings.warmup:g} s leaves nothing to "
            "measure. Shorten --warmup."
        )


class _Inputs:
    """Every file that a configuration makes SUMO read, however indirectly."""

    def __init__(self) -> None:
        self.hashes: dict[Path, str] = {}
        self.surveys: dict[Path, xml_files.Survey] = {}
        self.writing: set[Path] = set()

    def add(self, path: Path, named_in: Path, *, is_xml: bool) -> None:
        if path in self.hashes:
            return
        if not path.is_file():
            raise InputError(f"{named_in} names {path}, which is not there. Restore it, or correct the name.")
        self.hashes[path] = file_hash(path)
        if is_xml:
            self.surveys[path] = xml_files.survey(path, self.hashes[path])
            if self.surveys[path].writes:
                self.writing.add(path)
            for name in self.surveys[path].reads:
                named = sumo_config.locate(name, path)
                if named.is_file():  # A missing picture is no fault, and SUMO reports anything else.
                    self.add(named, path, is_xml=named.name.lower().endswith((".xml", ".xml.gz")))
                if named in self.writing:
                    self.writing.add(path)

    def by_name(self) -> dict[str, str]:
        named: dict[str, str] = {}
        for path, digest in self.hashes.items():
            named[sumo_config.unused_name(path.name, named)] = digest
        return named
