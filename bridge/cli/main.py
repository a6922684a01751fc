"""The `vanet-bridge` command."""

import functools
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from bridge.children import collect_seldom
from bridge.cli import commands
from bridge.interrupts import Terminated, describe
from bridge.mobility.live.standby import standing_by
from clustering.errors import InputError, RunError


def _print_version(asked: bool) -> None:
    if asked:
        from bridge.version import VERSION

        print(f"vanet-bridge {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run vehicular-network clustering algorithms live on SUMO, and score them by one rule."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: name != "run"):
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        app.command(name)(_reporting_errors(command))
    return app


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(*arguments: object, **options: object) -> None:
        try:
            command(*arguments, **options)
        except InputError as error:
            _fail(f"Error: {error}", error, 2)
        except RunError as error:
            _fail(f"Error: {error}", error, 1)
        except KeyboardInterrupt as error:
            _fail(describe(error), error, 143 if isinstance(error, Terminated) else 130)

    return guarded


def _fail(message: str, error: BaseException, status: int) -> NoReturn:
    print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    raise typer.Exit(status)


def main() -> None:
    # The arrays are small: BLAS threads would only cost start-up time and fight parallel runs for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        with standing_by(arguments[:split]):
            build_app()(args=arguments[:split], obj=arguments[split + 1 :], prog_name="vanet-bridge")
    finally:
        gc.freeze()  # Spares the interpreter a last collection of all that numba has loaded.
