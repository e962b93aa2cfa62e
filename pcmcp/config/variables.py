"""Expands `~` and `${...}` in a value. No I/O."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

SECRET = re.compile(r"\$\{secret:([A-Za-z0-9_.-]+)\}")
MAX_EXPANDED_CHARACTERS = 1_000_000

# One level of inner braces, for a default that is itself a variable.
_REFERENCE = re.compile(r"\$(?P<escaped>\$)?\{(?P<body>(?>[^{}]+|\{[^{}]*+\})*+)\}")
_VARIABLE = re.compile(r"(?P<name>env:[\w().-]+|[^\W\d]\w*|/)(?::-(?P<default>.*))?", re.DOTALL)
_HOME = re.compile(r"~(?=$|[/\\])")
_EDITOR_ONLY = ("command:", "config:", "workspaceFolder:")


class Unavailable(Exception):
    """This machine lacks something that the config refers to. The message says what, and the fix."""


class Variables:
    """What the values of one server or grant can refer to."""

    def __init__(self, environ: Mapping[str, str], workspace: Path | None, folder: Path) -> None:
        self._environ = environ
        self._workspace = workspace
        self.folder = folder
        self._defined: dict[str, str] = {}
        self._expanded_characters = 0

    def define(self, name: str, value: str) -> None:
        self._defined[name] = value

    def expand(self, text: str) -> str:
        """Everything but `${secret:NAME}`. What a variable holds is never expanded in turn."""
        if _HOME.match(text):
            return self._home() + _REFERENCE.sub(self._replace, text[1:])
        return _REFERENCE.sub(self._replace, text)

    def path(self, text: str) -> Path:
        """A relative path starts at the config file, since hosts start the gateway in any folder."""
        return self.folder / self.expand(text)

    def _replace(self, reference: re.Match[str]) -> str:
        body = reference["body"]
        if reference["escaped"]:
            return reference[0][1:]
        if body.startswith(("secret:", "input:")):
            return _secret(body.partition(":")[2])
        if variable := _VARIABLE.fullmatch(body):
            return self._counted(self._value(variable["name"], variable["default"]))
        if body.startswith(_EDITOR_ONLY):
            raise Unavailable(f"only VS Code can expand ${{{body.partition(':')[0]}:...}}. Write the value itself.")
        return reference[0]  # such as a shell's ${1} or ${file%.*}

    def _value(self, written: str, default: str | None) -> str:
        name = written.removeprefix("env:")
        if name.upper() == "PCMCP_KEY":
            raise Unavailable("PCMCP_KEY unlocks the vault, so it is never expanded. Use ${secret:NAME} instead.")
        value = self._look_up(written)
        if not value and default is not None:
            return self.expand(default)
        if value is not None:
            return value
        if written in ("workspaceFolder", "workspaceFolderBasename"):
            raise Unavailable(f"${{{name}}} has no value. Start PCMCP with --workspace FOLDER.")
        raise Unavailable(
            f"the variable {name} is not set. Set it where PCMCP is started, or write ${{{name}:-default}}."
        )

    def _look_up(self, written: str) -> str | None:
        match written:
            case "userHome":
                return self._home()
            case "workspaceFolder":
                return str(self._workspace) if self._workspace else None
            case "workspaceFolderBasename":
                return self._workspace.name if self._workspace else None
            case "pathSeparator" | "/":
                return os.sep
        name = written.removeprefix("env:")
        return self._defined.get(name, self._environ.get(name))

    def _home(self) -> str:
        try:
            return self._environ.get("USERPROFILE" if os.name == "nt" else "HOME") or str(Path.home())
        except RuntimeError as error:
            raise Unavailable("the home folder is not known. Set HOME, or write the full path.") from error

    def _counted(self, value: str) -> str:
        # Each line of an envFile can double the one before it.
        self._expanded_characters += len(value)
        if self._expanded_characters > MAX_EXPANDED_CHARACTERS:
            raise Unavailable(f"its variables expand to over {MAX_EXPANDED_CHARACTERS:,} characters. Shorten them.")
        return value


def _secret(name: str) -> str:
    placeholder = f"${{secret:{name}}}"
    if not SECRET.fullmatch(placeholder):
        raise Unavailable("a secret's or input's name may hold only A-Z, a-z, digits and _ . or -. Rename it.")
    return placeholder
