"""Stand-ins for click, which note what they are told. No I/O."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import structs

from pcmcp_apps.cli_argparse.notebook import Notebook, default_of, help_of, is_name, is_outside, name_from, type_of
from pcmcp_apps.cli_argparse.operations import FAULTS
from pcmcp_apps.cli_argparse.values import UNKNOWN, Class, Function, Instance, Keywords, Made, Native, Outside, items_of
from pcmcp_apps.model import Parameter

_GROUPS = (
    "click.Group",
    "click.MultiCommand",
    "click.RichGroup",
    "click.CommandCollection",
    "click_default_group.DefaultGroup",
)
_COMMANDS = ("click.Command", "click.RichCommand")
_SUFFIX = re.compile(r"-(?:command|cmd|group|grp)$")
_READY_MADE: dict[str, tuple[str, Keywords]] = {
    "version_option": ("--version", {"is_flag": True, "help": "Show the version and exit."}),
    "confirmation_option": ("--yes", {"is_flag": True, "help": "Confirm the action without prompting."}),
    "password_option": ("--password", {}),
}


class Click:
    def __init__(self, notebook: Notebook, *, drops_suffixes: bool) -> None:
        """From 8.2, click names the command of `init_cmd` `init`."""
        self._notebook = notebook
        self._drops_suffixes = drops_suffixes
        self._groups: list[Instance] = []

    def library(self) -> dict[str, Callable[..., Any]]:
        library: dict[str, Callable[..., Any]] = {
            "click.command": partial(self._decorator, False, None),
            "click.group": partial(self._decorator, True, None),
            "click.option": partial(self._attaching, self.option),
            "click_option_group.optgroup.option": partial(self._attaching, self.option),
            "click.argument": partial(self._attaching, self.argument),
            "click.Option.__init__": partial(self._init_parameter, self.option),
            "click.Argument.__init__": partial(self._init_parameter, self.argument),
            "click._param_memo": lambda function, made: self._attach(made.attributes["<parameter>"], function),
            "functools.wraps": lambda wrapped, **_: Native(lambda args, _: _merged(args[0], wrapped)),
            "functools.update_wrapper": _merged,
        }
        library |= {f"click.{name}": partial(self._ready_made, *made) for name, made in _READY_MADE.items()}
        for kind in (*_COMMANDS, *_GROUPS):
            library[f"{kind}.__init__"] = partial(self._init, kind in _GROUPS)
            library[f"{kind}.__call__"] = library[f"{kind}.main"] = self._main
        for kind in _GROUPS:
            library[f"{kind}.command"] = partial(self._decorator, False)
            library[f"{kind}.group"] = partial(self._decorator, True)
            library[f"{kind}.add_command"] = self._add_command
            library[f"{kind}.add_source"] = lambda group, source: group.attributes["sources"].append(source)
            library[f"{kind}.list_commands"] = lambda group, _: list(_commands_in(group))
            library[f"{kind}.get_command"] = lambda group, _, name: _commands_in(group)[name]
        return library

    def ask_groups(self) -> None:
        """As click does when it runs, since a group may load its commands only then."""
        for group in self._groups:  # which may grow meanwhile
            with self._notebook.tracer.attempt():
                for name in items_of(self._ask(group, "list_commands")):
                    if group.draft and name not in [given or child.name for given, child in group.draft.children]:
                        self._add_command(group, self._ask(group, "get_command", name), name)

    def _ask(self, group: Instance, method: str, *args: Any) -> Any:
        tracer = self._notebook.tracer
        try:
            return tracer.call(tracer.attribute(group, method), [UNKNOWN, *args], {})
        except FAULTS:
            return UNKNOWN

    def option(self, declared: list[Any], settings: Keywords) -> Parameter | None:
        spellings = [each for each in declared if is_name(each) and not each.isidentifier()]
        pairs = [re.split("[;]" if each.startswith("/") else "/", each, maxsplit=1) for each in spellings]
        flags = [pair[0].strip() for pair in pairs if pair[0].strip()]
        negations = tuple(pair[1].strip() for pair in pairs if pair[1:] and pair[1].strip())
        if not flags:
            self._notebook.cannot_resolve("the name of an option")
            return None
        own_names = [each for each in declared if is_name(each) and each.isidentifier()]
        is_cryptic = own_names and all(len(flag) == 2 for flag in flags)
        common = self._valued(name_from(own_names if is_cryptic else flags), settings)
        common = structs.replace(common, flags=tuple(flags), repeats=settings.get("multiple") is True)
        is_flag = settings.get("is_flag")
        if settings.get("count") is True:
            return structs.replace(common, type="integer", least=0, most=0, default=None)
        if negations or is_flag is True or (is_flag is None and "flag_value" in settings):
            default = common.default if negations and isinstance(common.default, bool) else None
            return Parameter(common.name, common.flags, negations, "boolean", 0, 0, default=default, help=common.help)
        return structs.replace(common, least=0) if "flag_value" in settings else common

    def argument(self, declared: list[Any], settings: Keywords) -> Parameter | None:
        if not (declared and is_name(declared[0])):
            self._notebook.cannot_resolve("the name of an argument")
            return None
        common = self._valued(name_from(declared[:1]).lower(), settings)
        is_required = settings.get("required", settings.get("default") is None and common.most is not None) is True
        return structs.replace(
            common,
            required=is_required,
            least=int(is_required) if common.most is None else common.least,
            is_passed_on=is_outside(settings.get("type"), "click.UNPROCESSED"),
        )

    def _valued(self, name: str, settings: Keywords) -> Parameter:
        self._notebook.touch()
        kind, count, default = settings.get("type"), settings.get("nargs", 1), default_of(settings.get("default"))
        if isinstance(kind, Made) and kind.dotted == "click.Tuple":
            kind = tuple(items_of(kind.args[0]))
        if isinstance(kind, tuple):
            count = len(kind)
        if kind is None and default is not None:
            kind = Outside(f"builtins.{type(default[0] if isinstance(default, list) else default).__name__}")
        choices: tuple[Any, ...] = ()
        if isinstance(kind, Made) and kind.dotted == "click.Choice":
            among = kind.args[0] if kind.args else kind.keywords.get("choices")
            names = [member.attributes["name"] for member in among.members] if isinstance(among, Class) else among
            choices = self._notebook.choices(names, name)
        count = count if type(count) is int else 1
        is_required = settings.get("required") is True and settings.get("default") is None
        return Parameter(
            name,
            type=type_of(kind, choices),
            least=max(count, 0),
            most=None if count < 0 else count,
            required=is_required and not settings.get("envvar"),
            choices=choices,
            default=default,
            help=help_of(settings.get("help")),
        )

    def _attaching(self, read: Callable[..., Parameter | None], /, *declared: Any, **settings: Any) -> Native:
        parameter = read(list(declared), settings)
        return Native(lambda args, _: self._attach(parameter, args[0]))

    def _attach(self, parameter: Parameter | None, holder: Any) -> Any:
        """Decorators are applied from the bottom up."""
        self._notebook.touch()
        if parameter and isinstance(holder, Function):
            holder.parameters.insert(0, parameter)
        elif parameter:
            holder.draft.parameters.append(parameter)
        return holder

    def _ready_made(self, flag: str, fixed: Keywords, /, *declared: Any, **settings: Any) -> Native:
        flags = declared[1:] if flag == "--version" else declared
        return self._attaching(self.option, *(flags or [flag]), **(fixed | settings))

    def _init_parameter(self, read: Callable[..., Any], made: Instance, /, param_decls: Any, **settings: Any) -> None:
        made.attributes["<parameter>"] = read(items_of(param_decls), settings)

    def _init(self, is_group: bool, command: Instance, /, name: Any = None, *_: Any, **settings: Any) -> None:
        draft = command.draft = self._notebook.draft("click", is_group=is_group, name=name if is_name(name) else None)
        draft.help = help_of(settings.get("help"), settings.get("short_help"))
        context = settings.get("context_settings")
        draft.settings["passes_on"] = isinstance(context, dict) and context.get("ignore_unknown_options") is True
        draft.settings["runs_alone"] = settings.get("invoke_without_command") is True
        given = [getattr(each, "attributes", {}).get("<parameter>") for each in items_of(settings.get("params") or ())]
        draft.parameters += filter(None, given)
        add = Native(lambda args, _: self._attach(args[-1].attributes["<parameter>"], command))
        command.attributes |= {"name": name, "params": Instance(Class("list", []), {"append": add, "insert": add})}
        if is_group:
            self._groups.append(command)
            command.attributes |= {"commands": {}, "sources": items_of(settings.get("sources") or ())}
        commands = settings.get("commands") or ()
        for each in commands if isinstance(commands, dict) else ():
            self._add_command(command, commands[each], each)
        for each in () if isinstance(commands, dict) else items_of(commands):
            self._add_command(command, each)

    def _decorator(self, is_group: bool, parent: Any, /, name: Any = None, cls: Any = None, **settings: Any) -> Any:
        def decorate(args: list[Any], _: Keywords) -> Any:
            if not isinstance(function := args[0], Function):
                return UNKNOWN
            own_name = function.attributes.get("__name__", "").lower().replace("_", "-")
            own_name = _SUFFIX.sub("", own_name) if self._drops_suffixes else own_name
            given = settings | {"name": own_name if name is None or name is function else name}
            given["help"] = help_of(settings.get("help"), function.attributes.get("__doc__"))
            command = self._notebook.tracer.call(cls, [], given)
            if not (isinstance(command, Instance) and command.draft):
                command = self._notebook.tracer.call(Outside(_GROUPS[0] if is_group else _COMMANDS[0]), [], given)
            command.draft.parameters += function.parameters
            if parent:
                self._add_command(parent, command)
            return command

        self._notebook.touch()
        return decorate([name], {}) if isinstance(name, Function) else Native(decorate)

    def _add_command(self, group: Instance, /, cmd: Any, name: Any = None, **_: Any) -> None:
        self._notebook.touch()
        if group.draft and isinstance(cmd, Instance) and cmd.draft and is_name(name or cmd.draft.name):
            group.draft.children.append((name, cmd.draft))
            if isinstance(commands := group.attributes.get("commands"), dict):
                commands[name or cmd.draft.name] = cmd
        else:
            self._notebook.cannot_resolve("a subcommand", group.draft)

    def _main(self, command: Instance, /, *_: Any, **__: Any) -> Any:
        self._notebook.used(command.draft)
        return UNKNOWN


def _commands_in(group: Instance) -> dict[Any, Any]:
    holders = [*group.attributes["sources"], group]
    return {name: command for holder in holders for name, command in holder.attributes["commands"].items()}


def _merged(wrapper: Any, wrapped: Any, *_: Any) -> Any:
    """A wrapper passes for what it wraps, so that is followed in its place."""
    if isinstance(wrapper, Function) and isinstance(wrapped, Function) and wrapper is not wrapped:
        wrapped.parameters[:0] = wrapper.parameters
    return wrapped
