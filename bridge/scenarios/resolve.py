"""From the user's settings to a scenario, building whatever the cache lacks."""

import json
from pathlib import Path

from bridge.paths import SUMO_CONFIGS
from bridge.scenarios import demand, networks, own_config, recipes, sumo_config, synthetic, xml_files
from bridge.scenarios.cache import cached, file_hash
from bridge.scenarios.download import download
from bridge.scenarios.recipes import Recipe
from bridge.scenarios.scenario import SumoScenario
from bridge.scenarios.staging import CONFIG_NAME
from bridge.settings.scenario import BUILD_SETTINGS, DOWNLOAD, ScenarioSettings, parse_box, parse_mix
from clustering.errors import InputError, unknown_name
from clustering.options import split_spec

_SUFFIXES = {
    "configuration": (".sumocfg", ".sumo.cfg"),
    "net": (".net.xml", ".net.xml.gz"),
    "osm": recipes.OSM_SUFFIXES,
}
_BASE_CONFIG = SUMO_CONFIGS / "generated.sumocfg"
_ROUTES = "traffic.rou.xml"
_DURATION_S = 300.0
_FORMAT = 7  # Raise it with any change to the generated traffic, or caches will keep the old.


def resolve(settings: ScenarioSettings) -> SumoScenario:
    """The scenario that `settings` describe. Raises `InputError` for any that cannot run as asked."""
    if settings.scenario == DOWNLOAD:
        if not settings.bbox:
            raise InputError(f"The scenario {DOWNLOAD} is a download: give --bbox west,south,east,north.")
        box = parse_box(settings.bbox)
        source = download(box, recipes.MAP_DATE, buildings=True, cure="and give that file as the scenario")
        return _on_map(source, Recipe(), settings)
    name, parameters = split_spec(settings.scenario)
    if name.lower() in ("highway", "grid"):
        return _synthetic(name.lower(), parameters, settings)
    if known := {known.lower(): known for known in recipes.names()}.get(name.lower()):
        if parameters:
            raise InputError(f"The map {known} takes no parameters. Use options, such as --vehicles 200.")
        recipe, source = recipes.find(known)
        return _on_map(source, recipe, settings)
    return _from_file(_existing_file(settings.scenario), settings)


def is_configuration(scenario: str) -> bool:
    """Whether `resolve` takes it for a user's `.sumocfg`, which has its own traffic."""
    names = {DOWNLOAD, "highway", "grid", *map(str.lower, recipes.names())}
    return split_spec(scenario)[0].lower() not in names and _kind(_existing_file(scenario)) == "configuration"


def _existing_file(text: str) -> Path:
    try:
        path = Path(text).expanduser().absolute()
        if path.is_file():
            return path
        configs = [file for suffix in _SUFFIXES["configuration"] for file in path.glob(f"*{suffix}")]
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read the scenario {text!r}: {error}. Check the path.") from None
    if len(configs) == 1:
        return configs[0]
    if path.is_dir():
        raise InputError(f"{text} is a folder with {len(configs)} .sumocfg files. Give the file to run.")
    name = split_spec(text)[0]
    if Path(name).suffix or Path(name).name != name:
        raise InputError(f"There is no file {path}. Check the path.")
    raise InputError(unknown_name("scenario", name, {*recipes.names(), "highway", "grid"}))


def _kind(path: Path) -> str:
    """`configuration`, `net` or `osm`: by the file's name or, if that does not say, by its first element."""
    for kind, suffixes in _SUFFIXES.items():
        if path.name.lower().endswith(suffixes):
            return kind
    root = xml_files.root_of(path)
    kind = "configuration" if root == "sumoConfiguration" else root
    if kind not in _SUFFIXES:
        raise InputError(
            f"{path} is no scenario{f': it holds <{root}>' if root else ''}. "
            "Give a .sumocfg, .net.xml[.gz], .osm[.gz|.bz2] or .osm.pbf file or, to `run`, "
            "a trace as FCD, .csv or .parquet."
        )
    return kind


def _from_file(path: Path, settings: ScenarioSettings) -> SumoScenario:
    kind = _kind(path)
    if kind == "configuration":
        settings.refuse(BUILD_SETTINGS, f"{path.name}, which has its own traffic")
        return own_config.load(path, settings)
    return _on_map(path, Recipe(credit="") if kind == "net" else Recipe(), settings)


def _on_map(source: Path, recipe: Recipe, settings: ScenarioSettings) -> SumoScenario:
    convert = networks.from_network if _kind(source) == "net" else networks.from_osm
    network = convert(source, recipe, parse_box(settings.bbox) if settings.bbox else None, settings.max_speed)
    return _with_traffic(network, recipe, settings)


def _synthetic(name: str, parameters: dict[str, str], settings: ScenarioSettings) -> SumoScenario:
    settings.refuse(("bbox",), f"{name}, which is nowhere on Earth")
    if name == "grid":
        network = synthetic.grid(synthetic.Grid.parse(parameters, "grid parameter"), settings.max_speed)
        return _with_traffic(network, Recipe(credit=""), settings)
    road = synthetic.Highway.parse(parameters, "highway parameter")
    return _with_traffic(synthetic.highway(road, settings.max_speed), Recipe(credit=""), settings, road)


def _with_traffic(
    network: networks.Network,
    recipe: Recipe,
    settings: ScenarioSettings,
    road: synthetic.Highway | None = None,
) -> SumoScenario:
    mix = parse_mix(settings.mix or "car=1")
    fleet = demand.Fleet(settings.vehicles or recipe.vehicles, mix, settings.max_speed, settings.seed, road)
    roads, buildings = network.folder / networks.NETWORK, network.folder / networks.BUILDINGS
    polygons = (buildings,) if buildings.is_file() else ()

    def build(folder: Path) -> None:
        demand.write_demand(roads, fleet, folder / _ROUTES)
        own = {
            "net-file": f"../../networks/{network.folder.name}/{roads.name}",
            "route-files": _ROUTES,
            "max-num-vehicles": fleet.vehicles,
            "seed": fleet.seed,
        }
        sumo_config.write(folder / CONFIG_NAME, own | sumo_config.read(_BASE_CONFIG))
        hashes = {path.name: file_hash(path) for path in (roads, *polygons, *sorted(folder.iterdir()))}
        (folder / "hashes.json").write_text(json.dumps(hashes), encoding="utf-8")

    key = [_FORMAT, network.folder.name, fleet, file_hash(_BASE_CONFIG), file_hash(demand.VEHICLE_TYPES)]
    folder = cached("traffic", key, build)
    hashes = json.loads((folder / "hashes.json").read_bytes())
    writing = frozenset({roads.resolve()} if network.names_outputs else ())
    return SumoScenario(
        config=folder / CONFIG_NAME,
        network=roads,
        polygons=polygons,
        warmup_s=demand.WARMUP_S if settings.warmup is None else settings.warmup,
        duration_s=settings.duration or _DURATION_S,
        sumo_seed=settings.seed,
        inputs=hashes | {f"source/{name}": digest for name, digest in network.sources.items()},
        credit=recipe.credit,
        generated=True,
        referring=writing,
        writing=writing,
    )
