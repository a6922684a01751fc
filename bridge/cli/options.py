"""Command-line options made from settings models, so that each setting is declared once."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from clustering.options import Options

_Command = TypeVar("_Command", bound=Callable[..., None])
_NOT_OPTIONS = ("scenario", "sumo_options")

ScenarioArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[SCENARIO]",
        show_default=False,
        help="berlin (the default), berlin-mitte, baghdad, highway, grid, ...; or a .sumocfg, a network, an "
        "OpenStreetMap file or a trace.",
    ),
]


def with_settings(groups: Mapping[str, type[Options]]) -> Callable[[_Command], _Command]:
    """Give a command an option for each field. They reach its `**settings` as text, or None if left out."""

    def decorate(command: _Command) -> _Command:
        own = [
            each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD
        ]
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_option(name, field, panel)
            )
            for panel, model in groups.items()
            for name, field in model.model_fields.items()
            if name not in _NOT_OPTIONS
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return command

    return decorate


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user typed."""
    return {name: value for name, value in settings.items() if value not in (None, [], ())}


def _option(name: str, field: FieldInfo, panel: str) -> Any:
    flag = (field.title or name).replace("_", "-")
    help_text = (field.description or "").replace("[", r"\[")
    if field.annotation is bool:
        flags = f"--{flag}/--no-{flag}" if field.default else f"--{flag}"
        return Annotated[
            bool | None, typer.Option(flags, help=help_text, rich_help_panel=panel, show_default=False)
        ]
    shown = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
    if shown not in (None, ""):
        help_text += f" Default: {f'{shown:g}' if isinstance(shown, float) else shown}."
    option = typer.Option(
        f"--{flag}",
        help=help_text,
        rich_help_panel=panel,
        show_default=False,
        metavar=_metavar(field.annotation),
    )
    return (
        Annotated[list[str] | None, option]
        if get_origin(field.annotation) is tuple
        else Annotated[str | None, option]
    )


def _metavar(annotation: Any) -> str:
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
        if kind in (int, float):
            return "N" if kind is int else "X"
    return "TEXT"
