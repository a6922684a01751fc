"""Run every built-in engine and link model briefly, so that the image holds their compiled kernels."""

import tempfile
from typing import get_args

import bridge
from bridge.settings.run import RunSettings
from clustering.registry import built_in_names

BRIEF = {"scenario": "grid,size=3", "vehicles": 40, "warmup": 10, "duration": 15}
RADIOS = get_args(RunSettings.model_fields["radio"].annotation)

for settings in [*({"engines": name} for name in built_in_names()), *({"radio": name} for name in RADIOS)]:
    with tempfile.TemporaryDirectory() as out:
        try:
            bridge.run(out=out, **BRIEF, **settings)
        except bridge.InputError as error:  # It needs more than the defaults, and compiles on first use.
            print(f"Skipped {settings}: {error}")
