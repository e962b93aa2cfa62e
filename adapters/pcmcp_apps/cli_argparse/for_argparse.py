"""Stand-ins for argparse, which note what they are told. No I/O."""

from collections.abc import Callable
from typing import Any

from msgspec import structs

from pcmcp_apps.cli_argparse.notebook import Notebook, default_of, help_of, is_name, is_outside, name_from, type_of
from pcmcp_apps.cli_argparse.values import UNKNOWN, Class, Instance, Keywords, Outside, items_of, text_of
from pcmcp_apps.model import Parameter

_PARSER = "argparse.ArgumentParser"
_SUBPARSERS = "argparse._SubParsersAction"
_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "version", "help")
_SWITCH_CLASSES = [f"argparse._{name}Action" for name in ("StoreTrue", "StoreFalse", "StoreConst", "Version", "Help")]
_COUNTS: dict[Any, tuple[int, int | None]] = {
    None: (1, 1),
    **dict.fromkeys(("?", Outside("argparse.OPTIONAL")), (0, 1)),
    **dict.fromkeys(("*", "...", Outside("argparse.ZERO_OR_MORE"), Outside("argparse.REMAINDER")), (0, None)),
    **dict.fromkeys(("+", "A...", Outside("argparse.ONE_OR_MORE"), Outside("argparse.PARSER")), (1, None)),
}
_RESTS = ("...", "A...", Outside("argparse.REMAINDER"), Outside("argparse.PARSER"))


class Argparse:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    def library(self) -> dict[str, Callable[..., Any]]:
        methods: dict[str, Callable[..., Any]] = {
            "__init__": self._init,
            "add_argument": self._add_argument,
            "add_argument_group": self._group,
            "add_mutually_exclusive_group": self._group,
            "add_subparsers": self._add_subparsers,
            "set_defaults": self._set_defaults,
            "parse_args": self._parse,
            "parse_intermixed_args": self._parse,
            "parse_known_args": self._parse_known,
            "parse_known_intermixed_args": self._parse_known,
        }
        return {f"{_PARSER}.{name}": method for name, method in methods.items()} | {
            f"{_SUBPARSERS}.add_parser": self._add_parser,
            "argparse.Action.__init__": self._init_action,
        }

    def _init(self, parser: Instance, /, prog: Any = None, *_: Any, **settings: Any) -> None:
        draft = parser.draft = self._notebook.draft("argparse", help=help_of(settings.get("description")))
        draft.settings = {key: settings[key] for key in ("prefix_chars", "fromfile_prefix_chars") if key in settings}
        for parent in items_of(settings.get("parents") or ()):
            if isinstance(parent, Instance) and parent.draft:
                draft.parameters += parent.draft.parameters
                draft.children += parent.draft.children
            else:
                self._notebook.cannot_resolve("a parent parser")

    def _group(self, parser: Instance, /, *_: Any, **__: Any) -> Instance:
        return Instance(Class("group", [Outside(_PARSER)]), draft=parser.draft)

    def _add_subparsers(self, parser: Instance, /, **settings: Any) -> Instance:
        assert parser.draft
        parser.draft.is_group = True
        parser.draft.settings["runs_alone"] = settings.get("required") is not True
        attributes = {"<class>": settings.get("parser_class", parser.of), "choices": {}}
        return Instance(Class("subparsers", [Outside(_SUBPARSERS)]), attributes, parser.draft)

    def _add_parser(self, subparsers: Instance, /, name: Any, **settings: Any) -> Any:
        summary = settings.pop("help", None)
        settings.pop("aliases", None)
        parser = self._notebook.tracer.call(subparsers.attributes["<class>"], [], settings)
        if not (isinstance(parser, Instance) and parser.draft):
            parser = self._notebook.tracer.call(Outside(_PARSER), [], settings)
        parser.draft.help = help_of(summary, parser.draft.help)
        if is_name(name) and subparsers.draft:
            subparsers.draft.children.append((name, parser.draft))
            subparsers.attributes["choices"][name] = parser
        else:
            self._notebook.cannot_resolve("the name of a subcommand")
        return parser

    def _set_defaults(self, parser: Instance, /, **defaults: Any) -> None:
        assert parser.draft
        parser.draft.parameters = [
            structs.replace(each, default=default_of(defaults[each.name])) if each.name in defaults else each
            for each in parser.draft.parameters
        ]

    def _parse(self, parser: Instance, /, *_: Any, **__: Any) -> Any:
        self._notebook.used(parser.draft)
        return UNKNOWN

    def _parse_known(self, parser: Instance, /, *_: Any, **__: Any) -> Any:
        """It is often a first look, for a config file, and the real parser is still to come."""
        assert parser.draft
        parser.draft.is_used = parser.draft.settings["passes_on"] = True
        return UNKNOWN

    def _init_action(self, action: Instance, /, *args: Any, **settings: Any) -> None:
        action.attributes |= dict(zip(("option_strings", "dest", "nargs"), args, strict=False)) | settings

    def _add_argument(self, parser: Instance, /, *given: Any, **settings: Any) -> Any:
        self._notebook.touch()
        names = [name for name in given or [settings.get("dest")] if is_name(name)]
        if not (names and parser.draft):
            self._notebook.cannot_resolve("the name of an argument")
            return UNKNOWN
        prefixes = text_of(parser.draft.settings.get("prefix_chars", "-"))
        flags = names if names[0][0] in prefixes else []
        if settings.get("action") != "help":
            dest = settings.get("dest")
            is_cryptic = all(len(flag) == 2 for flag in flags) and is_name(dest)
            parameter = self._parameter(
                name_from([str(dest)] if is_cryptic else names), flags, self._by_action(flags, settings)
            )
            kept = [each for each in parser.draft.parameters if not set(each.flags) & set(flags)]
            parser.draft.parameters = [*kept, parameter]
        known = {"option_strings": flags, "dest": settings.get("dest") or name_from(names)}
        return Instance(Class("action", [Outside("argparse.Action")]), settings | known)

    def _by_action(self, flags: list[str], settings: Keywords) -> Keywords:
        """An action of the program's own may set how many values it takes, and add flags."""
        if not isinstance(kind := settings.get("action"), Class):
            return settings
        passed = {key: value for key, value in settings.items() if key != "action"}
        action = self._notebook.tracer.call(kind, [], {"option_strings": list(flags), "dest": UNKNOWN} | passed)
        made = getattr(action, "attributes", {})
        base = next((each for each in kind.lineage if isinstance(each, Outside)), None)
        return settings | {"action": base, "nargs": made.get("nargs", settings.get("nargs"))}

    def _parameter(self, name: str, flags: list[str], settings: Keywords) -> Parameter:
        action, count, default = settings.get("action"), settings.get("nargs"), default_of(settings.get("default"))
        summary = help_of(settings.get("help")).replace("%(default)s", "…" if default is None else str(default))
        common = Parameter(
            name,
            tuple(flags),
            required=settings.get("required") is True,
            default=default,
            help=summary.replace("%%", "%"),
        )
        if is_outside(action, "argparse.BooleanOptionalAction"):
            negations = tuple(f"--no-{flag[2:]}" for flag in flags if flag.startswith("--"))
            return structs.replace(common, type="boolean", least=0, most=0, negations=negations)
        if action in _SWITCHES or action == "count" or count == 0 or is_outside(action, *_SWITCH_CLASSES):
            return structs.replace(
                common, type="integer" if action == "count" else "boolean", least=0, most=0, default=None
            )
        is_registered = isinstance(action, str) and action not in ("store", "append", "extend")
        is_counted = type(count) is int or (isinstance(count, str | Outside | None) and count in _COUNTS)
        if action is UNKNOWN or is_registered or not is_counted:
            self._notebook.cannot_resolve(f"how many values {name} takes")
            count = None
        least, most = (count, count) if type(count) is int else _COUNTS[count]
        choices = self._notebook.choices(settings.get("choices"), name)
        kind = type_of(settings.get("type"), choices)
        return structs.replace(
            common,
            type="string" if kind == "boolean" else kind,  # to argparse, bool("false") is true
            least=least,
            most=most,
            repeats=bool(flags) and action in ("append", "extend"),
            required=common.required if flags else least > 0,
            choices=choices,
            is_passed_on=count in _RESTS,
        )
