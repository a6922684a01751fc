"""`train`: gather, fit, and report the errors on runs that the fit never saw."""

import importlib.util
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.mobility.sources import is_trace, mover_names
from bridge.outputs.tables import write_table
from bridge.scenarios.resolve import is_configuration
from bridge.settings.training import TrainingSettings
from bridge.training.samples import Samples, gather
from bridge.version import versions
from clustering.engines.ecfsa.network import Network
from clustering.errors import InputError, RunError
from clustering.options import split_spec
from clustering.seeds import stream

if TYPE_CHECKING:
    import pandas as pd

WEIGHTS, ERRORS, RECORD = "weights.npz", "errors.csv", "training.json"
_FLEETS = (50, 200, 600)


def train(
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> "pd.DataFrame":
    """Train `ecfsa`'s network, as `vanet-bridge train` does, and give the held-out errors.

    `out` gets weights.npz, errors.csv and training.json. `settings` are the command's options.
    """
    import pandas as pd

    chosen = TrainingSettings.parse({name: _plain(name, value) for name, value in settings.items()})
    folder = Path(out)
    _check(chosen, folder, overwrite)
    from bridge.training import fitting

    def samples(scenarios: Iterable[str], seeds: Iterable[int]) -> Samples:
        return Samples.joined(_samples(chosen, name, seed, progress) for seed in seeds for name in scenarios)

    # Runs are split by seed. The test runs come first, so that a bad scenario fails early.
    validation_seed, test_seed = chosen.seed + chosen.runs, chosen.seed + chosen.runs + 1
    tests = {name: samples([name], [test_seed]) for name in (*chosen.unseen, *chosen.scenarios)}
    validation = samples(chosen.scenarios, [validation_seed])
    training = samples(chosen.scenarios, range(chosen.seed, validation_seed))
    progress(f"Training on {len(training.kept):,} samples")
    network = fitting.fit_network(training, validation, chosen.epochs, stream(chosen.seed, "training"))
    baselines = {"linear": fitting.fit_linear(training), "constant": fitting.fit_constant(training)}
    try:
        network.save(folder / WEIGHTS)
        models = {"cnn": Network.load(folder / WEIGHTS).score, **baselines}
        errors = [
            {"scenario": name, "unseen": name in chosen.unseen, "samples": len(tests[name].kept)}
            | {f"{model}_rmse": fitting.rmse(predict, tests[name]) for model, predict in models.items()}
            for name in (*chosen.scenarios, *chosen.unseen)
        ]
        write_table(folder / ERRORS, errors)
        record = {"settings": chosen.model_dump(), "samples": len(training.kept), "versions": versions()}
        (folder / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise RunError(f"Cannot write the results to {folder}: {error}.") from None
    return pd.DataFrame(errors)


def _plain(name: str, value: Any) -> Any:
    """One value may stand for a list of one, and a path for its text."""
    if name not in ("scenarios", "unseen", "vehicles"):
        return value
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    plain = [str(each) if isinstance(each, Path) else each for each in values]
    return [each for place, each in enumerate(plain) if each not in plain[:place]]


def _keeps_its_demand(scenario: str) -> bool:
    is_mover = split_spec(scenario)[0] in mover_names()
    return not is_mover and (is_trace(scenario) or is_configuration(scenario))


def _check(settings: TrainingSettings, folder: Path, overwrite: bool) -> None:
    if importlib.util.find_spec("autograd") is None:
        raise InputError("Training needs autograd: install it with `pip install autograd`.")
    if settings.duration <= settings.horizon:
        raise InputError(f"--duration must be longer than the horizon of {settings.horizon} s.")
    if any(split_spec(name)[0] == "iot-cell" for name in (*settings.scenarios, *settings.unseen)):
        raise InputError("The devices of iot-cell sleep before any horizon. Give a scenario that moves.")
    for name in settings.scenarios:
        if name in settings.unseen:
            raise InputError(f"{name} cannot be both learnt from and unseen: leave one out.")
        if is_trace(name):
            raise InputError(
                f"{name} is the same on every seed, so none of it is held out: give it as --unseen."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give another --out.") from None
    for name in (WEIGHTS, ERRORS, RECORD):
        if (folder / name).exists() and not overwrite:
            raise InputError(f"{folder} already has {name}. Give another folder, or add --overwrite.")


def _samples(
    settings: TrainingSettings, scenario: str, seed: int, progress: Callable[[str], None]
) -> Samples:
    """From one run per fleet size."""
    progress(f"Running {scenario}, seed {seed}")
    run = {"scenario": scenario, "seed": seed, **settings.model_dump(include={"duration", "range", "radio"})}
    fleets = (None,) if _keeps_its_demand(scenario) else settings.vehicles or _FLEETS
    samples = Samples.joined(gather(run | {"vehicles": fleet}, settings.horizon) for fleet in fleets)
    if not len(samples.kept):
        raise InputError(
            f"{scenario} gave no samples, as no vehicle had a link a horizon before its end. "
            "Give more --vehicles, or a longer --range or --duration."
        )
    return samples
