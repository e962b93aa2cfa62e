"""A command's schema, and its arguments as words that its parser can only take for values. No I/O."""

from collections.abc import Mapping
from typing import Any

from pcmcp_apps.model import AppError, Command, Parameter

MAX_COUNT = 20
MAX_WORDS = 10_000


def schema_of(parameter: Parameter) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": parameter.type}
    if parameter.choices:
        is_uniform = parameter.type != "string" or all(isinstance(choice, str) for choice in parameter.choices)
        is_typed = parameter.type == "string" or not any(isinstance(choice, str) for choice in parameter.choices)
        schema = (schema if is_uniform and is_typed else {}) | {"enum": list(parameter.choices)}
    if parameter.most == 0:
        schema |= {"minimum": 0, "maximum": MAX_COUNT} if parameter.type == "integer" else {}
    elif parameter.most != 1:
        schema = {"type": "array", "items": schema} | ({"minItems": parameter.least} if parameter.least else {})
        schema |= {"maxItems": parameter.most} if parameter.most else {}
    elif parameter.flags and not parameter.least:
        schema = {"anyOf": [schema, {"const": True}]}  # true is the flag alone
    if _takes_occurrences(parameter):
        schema = {"type": "array", "items": schema}
    notes = {"description": parameter.help, "default": parameter.default}
    return schema | {key: note for key, note in notes.items() if note is not None and note != ""}


def argv_for(command: Command, args: Mapping[str, Any]) -> list[str]:
    """`args` fit the command's schema."""
    words: list[str] = []
    for level in range(len(command.words) + 1):
        own = [parameter for parameter in command.parameters if parameter.level == level]
        words += _level(command, own, args, is_last=level == len(command.words))
        words += command.words[level : level + 1]
    if len(words) > MAX_WORDS:
        raise AppError(f"That is over {MAX_WORDS:,} words. Run the command on fewer at a time.")
    return words


def _takes_occurrences(parameter: Parameter) -> bool:
    """An option that repeats and also takes any number of values needs only one list."""
    return parameter.repeats and parameter.most not in (0, None)


def _level(command: Command, parameters: list[Parameter], args: Mapping[str, Any], *, is_last: bool) -> list[str]:
    closed: list[str] = []
    hungry: list[str] = []  # options that would take a following word for one more value
    for parameter in parameters:
        if parameter.flags and parameter.name in args:
            for value in args[parameter.name] if _takes_occurrences(parameter) else [args[parameter.name]]:
                words = _option(command, parameter, value)
                is_attached = len(words) == 1 and words[0] not in parameter.flags
                (closed if parameter.least == parameter.most or is_attached else hungry).extend(words)
    positionals = _positionals(command, [each for each in parameters if not each.flags], args, is_last=is_last)
    is_open_ended = bool(hungry and not closed)
    if is_open_ended and not is_last:
        raise AppError(f"{hungry[0]} would swallow the subcommand after it. Give it exactly one value.")
    needs_end = is_open_ended or any(_looks_like_flag(command, word) for word in positionals)
    return [*hungry, *closed, *(["--"] if positionals and needs_end else []), *positionals]


def _option(command: Command, parameter: Parameter, value: Any) -> list[str]:
    flag = max(parameter.flags, key=lambda flag: flag.startswith("--"))
    if parameter.most == 0:
        return list(parameter.negations[:1]) if value is False else [flag] * int(value)
    if value is True and not parameter.least:
        return [flag]
    words = _words(command, parameter, value)
    if len(words) == 1 and flag.startswith("--"):
        return [f"{flag}={words[0]}"]
    if len(words) == 1 and len(flag) == 2 and _is_special(command, words[0]):
        return [flag + words[0]]
    for word in words:
        if _is_special(command, word) and not _is_number(command, parameter):
            raise _mistakable(parameter, word)
    return [flag, *words]


def _positionals(command: Command, parameters: list[Parameter], args: Mapping[str, Any], *, is_last: bool) -> list[str]:
    found: list[str] = []
    skipped: Parameter | None = None
    for parameter in parameters:
        words = _words(command, parameter, args[parameter.name]) if parameter.name in args else []
        if not words:
            skipped = skipped or parameter
        elif skipped and not parameter.required:
            raise AppError(f"`{parameter.name}` would be taken for `{skipped.name}`, which comes first. Give both.")
        for word in words:
            can_be_fenced = is_last and not parameter.is_passed_on
            if _names_file(command, word) or (_looks_like_flag(command, word) and not can_be_fenced):
                raise _mistakable(parameter, word)
        found += words
    return found


def _words(command: Command, parameter: Parameter, value: Any) -> list[str]:
    words = [_word(parameter, item) for item in (value if isinstance(value, list) else [value])]
    for word in words:
        if "\0" in word:
            raise AppError(f"`{parameter.name}` holds a NUL character, which no command line can carry.")
        if word == "--" and command.parser == "argparse":  # which drops it, wherever it stands
            raise _mistakable(parameter, word)
    return words


def _word(parameter: Parameter, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if parameter.type == "integer" and isinstance(value, float) else value)


def _is_number(command: Command, parameter: Parameter) -> bool:
    """A negative number is a value, unless some flag looks like one."""
    flags = (flag for each in command.parameters for flag in each.flags)
    return parameter.type in ("integer", "number") and not any(flag[1:2].isdigit() for flag in flags)


def _looks_like_flag(command: Command, word: str) -> bool:
    own = (flag[0] for each in command.parameters for flag in each.flags)
    return len(word) > 1 and word[0] in {*command.flag_prefixes, *own}


def _names_file(command: Command, word: str) -> bool:
    return bool(word) and word[0] in command.file_prefixes


def _is_special(command: Command, word: str) -> bool:
    return _looks_like_flag(command, word) or _names_file(command, word)


def _mistakable(parameter: Parameter, word: str) -> AppError:
    return AppError(
        f"`{parameter.name}` cannot start with {word[0]!r} here, since the program could take it for a flag. "
        "For a file, put ./ before its name."
    )
