"""Stand-ins for typer, which reads a function's signature into click's terms. No I/O."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from pcmcp_apps.cli_argparse.for_click import Click
from pcmcp_apps.cli_argparse.notebook import Notebook, help_of, is_name, is_outside
from pcmcp_apps.cli_argparse.tracer import with_defaults
from pcmcp_apps.cli_argparse.values import UNKNOWN, Class, Draft, Function, Instance, Keywords, Made, Native, Outside
from pcmcp_apps.model import Parameter

_MARKERS = ("typer.Option", "typer.Argument")
_LISTS = ("builtins.list", "typing.List", "typing.Sequence", "collections.abc.Sequence")
_TUPLES = ("builtins.tuple", "typing.Tuple")


class Typer:
    def __init__(self, notebook: Notebook, click: Click) -> None:
        self._notebook = notebook
        self._click = click

    def library(self) -> dict[str, Callable[..., Any]]:
        return {
            "typer.Typer.__init__": self._init,
            "typer.Typer.__call__": lambda app, /, *_, **__: self._notebook.used(app.draft),
            "typer.Typer.command": partial(self._decorator, self._add_command),
            "typer.Typer.callback": partial(self._decorator, self._set_callback),
            "typer.Typer.add_typer": self._add_typer,
            "typer.get_command": lambda app: app,
            "typer.run": lambda function: self._notebook.used(self._command(function, {})),
        }

    def _init(self, app: Instance, /, **settings: Any) -> None:
        name = settings.get("name")
        app.draft = self._notebook.draft("typer", name=name if is_name(name) else None)
        self._set_callback(app.draft, settings.get("callback"), settings)

    def _decorator(self, register: Callable[..., None], app: Instance, /, name: Any = None, **settings: Any) -> Native:
        def decorate(args: list[Any], _: Keywords) -> Any:
            register(app.draft, args[0], settings | {"name": name})
            return args[0]

        self._notebook.touch()
        return Native(decorate)

    def _add_command(self, app: Draft, function: Any, settings: Keywords) -> None:
        if isinstance(function, Function) and (settings["name"] is None or is_name(settings["name"])):
            app.children.append((settings["name"], self._command(function, settings)))
        else:
            self._notebook.cannot_resolve("a subcommand")

    def _set_callback(self, app: Draft, function: Any, settings: Keywords) -> None:
        app.help = help_of(settings.get("help"), app.help)
        app.settings["runs_alone"] = app.settings.get("runs_alone") or settings.get("invoke_without_command") is True
        if isinstance(function, Function):
            app.is_group = True
            app.help = help_of(app.help, function.attributes.get("__doc__"))
            app.parameters = self._parameters(function)

    def _add_typer(self, app: Instance, /, typer_instance: Any, name: Any = None, **settings: Any) -> None:
        assert app.draft
        app.draft.is_group = True
        inner = getattr(typer_instance, "draft", None)
        if inner is None or not (name is None or is_name(name)):
            return self._notebook.cannot_resolve("a group of subcommands")
        inner.is_group = True
        self._set_callback(inner, settings.get("callback"), settings)
        return app.draft.children.append((name, inner))

    def _command(self, function: Function, settings: Keywords) -> Draft:
        context = settings.get("context_settings")
        return self._notebook.draft(
            "click",
            name=function.attributes.get("__name__", "").lower().replace("_", "-"),
            help=help_of(settings.get("help"), function.attributes.get("__doc__")),
            parameters=self._parameters(function),
            settings={"passes_on": isinstance(context, dict) and context.get("ignore_unknown_options") is True},
        )

    def _parameters(self, function: Function) -> list[Parameter]:
        found = []
        for argument, default in with_defaults(function.node.args):
            annotation = self._annotation(argument.annotation, function)
            if not is_outside(annotation, "typer.Context", "click.Context"):
                given = self._notebook.tracer.value(default, function.scope) if default else ...
                found.append(self._parameter(argument.arg, annotation, given))
        return [parameter for parameter in found if parameter]

    def _annotation(self, node: ast.expr | None, function: Function) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                node = ast.parse(node.value, mode="eval").body
            except SyntaxError:
                return UNKNOWN
        return self._notebook.tracer.value(node, function.scope)

    def _parameter(self, name: str, annotation: Any, default: Any) -> Parameter | None:
        """`default` is `...` if there is none, as in typer itself."""
        kind, marker = _bare(annotation)
        declared = marker.args if marker else []
        if isinstance(default, Made) and default.dotted in _MARKERS:
            marker, declared = default, default.args[1:]
            default = marker.args[0] if marker.args else marker.keywords.get("default", ...)
        settings = dict(marker.keywords) if marker else {}
        default = UNKNOWN if "default_factory" in settings else default
        settings |= {"default": None if default is ... else default, "required": default is ...}
        is_list = isinstance(kind, Made) and kind.dotted in _LISTS
        kind = kind.args[0] if is_list else kind
        settings["type"] = _click_type(kind)
        if marker.dotted == "typer.Argument" if marker else default is ...:
            return self._click.argument([name], settings | {"nargs": -1 if is_list else 1})
        flag = name.lower().replace("_", "-")
        is_flag = is_outside(kind, "builtins.bool") or (kind is None and isinstance(default, bool))
        declared = declared or [f"--{flag}/--no-{flag}" if is_flag else f"--{flag}"]
        return self._click.option(declared, settings | {"is_flag": is_flag, "multiple": is_list})


def _bare(annotation: Any) -> tuple[Any, Made | None]:
    """The type without `Optional` and `Annotated`, and typer's marker from the latter."""
    marker = None
    while isinstance(annotation, Made) and annotation.dotted in ("typing.Annotated", "typing.Optional", "typing.Union"):
        marker = next((each for each in annotation.args if isinstance(each, Made) and each.dotted in _MARKERS), marker)
        annotation = next((each for each in annotation.args if each is not None), None)
    return annotation, marker


def _click_type(kind: Any) -> Any:
    if isinstance(kind, Class) and kind.is_enum:
        return Made("click.Choice", [kind.members])
    if isinstance(kind, Made) and kind.dotted == "typing.Literal":
        return Made("click.Choice", [kind.args])
    if isinstance(kind, Made) and kind.dotted in _TUPLES:
        return tuple(kind.args)
    return kind if kind is None or isinstance(kind, Outside) else UNKNOWN
