"""Tells which package, image or program a command line runs, through `npx`, `uvx`, `docker` and their like."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple


class _Runner(NamedTuple):
    """A program whose job is to run another, named by its first operand."""

    operand: Literal["package", "image", "command", "shell"]
    valued_options: str = ""
    """Options followed by a value, which must not be mistaken for the operand."""


_NPM = _Runner("package", "-p --package --prefix --registry --cache --userconfig --loglevel -w --workspace -C --dir")
_UV_OPTIONS = (
    "--from --spec -w --with --with-editable --with-requirements -p --python --directory --project --package --extra "
    "--group -i --index --index-url --default-index --extra-index-url -f --find-links -c --constraints --env-file "
    "--cache-dir --config-file --refresh-package --prerelease --exclude-newer --pip-args"
)
_CONTAINER = _Runner(
    "image",
    "-e --env --env-file -v --volume --volumes-from --mount --tmpfs --name --network --net -p --publish -u --user "
    "-w --workdir -l --label -h --hostname -m --memory --cpus --platform --pull --entrypoint --add-host --dns "
    "--cap-add --cap-drop --security-opt --userns --context -H --host",
)

# By program, and subcommand if it takes one.
_RUNNERS = {
    **dict.fromkeys(("npx", "pnpx", "bunx", "npm exec", "npm x", "pnpm dlx", "yarn dlx", "bun x"), _NPM),
    **dict.fromkeys(("uvx", "uv tool run", "pipx run"), _Runner("package", _UV_OPTIONS)),
    **dict.fromkeys(("docker run", "docker container run", "podman run", "nerdctl run"), _CONTAINER),
    **dict.fromkeys(("node", "nodejs", "bun"), _Runner("command", "-r --require --import --loader --env-file")),
    **dict.fromkeys(("python", "pythonw", "py"), _Runner("command", "-W -X")),
    **dict.fromkeys(("sh", "bash", "zsh", "cmd", "pwsh", "powershell"), _Runner("shell", "-o -ExecutionPolicy")),
    "deno run": _Runner("package", "-c --config"),
    "uv run": _Runner("command", _UV_OPTIONS),
    "pnpm exec": _Runner("command", _NPM.valued_options),
    "poetry run": _Runner("command", "-C --directory -P --project"),
    "env": _Runner("command", "-u --unset -C --chdir"),
    "exec": _Runner("command"),
    "wsl": _Runner("command", "-d --distribution -u --user --cd"),
}
_LONGEST_FIRST = sorted(_RUNNERS, key=len, reverse=True)

_OPTION = re.compile(r"-|/[A-Za-z]$")
_VARIABLE = re.compile(r"\w+=")
_PROGRAM_SUFFIX = re.compile(r"(?:(?<=python)[\d.]+)?(?:\.(?:exe|cmd|bat|ps1))?$")
_NPM_PACKAGE = re.compile(r"(?:@[^/]+/)?[^/.][^/]*")
_PACKAGE_VERSION = re.compile(r"(?<=.)[@=<>~!\[\s].*")
_IMAGE_DECORATION = re.compile(r"^(?:index\.)?docker\.io/|(?::[^/@]+)?(?:@.+)?$")


def launched(argv: Sequence[str]) -> str | None:
    """The package, image or program that a command line runs in the end. Its own arguments never count."""
    if not argv:
        return None
    if _VARIABLE.match(argv[0]):
        return launched(argv[1:])
    path = argv[0].replace("\\", "/")
    program = _PROGRAM_SUFFIX.sub("", path.rpartition("/")[2].lower())
    for name in _LONGEST_FIRST:
        first, *subcommands = name.split()
        if first == program and (operands := _operands(argv[1:], subcommands, _RUNNERS[name])):
            return _operand_launched(_RUNNERS[name], operands)
    _, installed, inside = path.rpartition("node_modules/")
    if installed and (package := _NPM_PACKAGE.match(inside)):
        return package[0]
    return program.replace("_", "-")  # `python -m mcp_server_git` is the package mcp-server-git


def _operands(args: Sequence[str], subcommands: Sequence[str], runner: _Runner) -> Sequence[str]:
    """`args` from the first operand after the subcommands. Empty if they name another subcommand."""
    valued_options = runner.valued_options.split()
    at = 0
    while at < len(args) and _OPTION.match(args[at]):
        at += 2 if args[at] in valued_options else 1
    if not subcommands or at >= len(args):
        return args[at:]
    return _operands(args[at + 1 :], subcommands[1:], runner) if args[at] == subcommands[0] else ()


def _operand_launched(runner: _Runner, operands: Sequence[str]) -> str | None:
    match runner.operand:
        case "package":
            return _PACKAGE_VERSION.sub("", operands[0].removeprefix("npm:")).replace("_", "-")
        case "image":
            return _IMAGE_DECORATION.sub("", operands[0])
        case "shell" if len(operands) == 1 and " " in operands[0]:
            return launched(_last_command(operands[0]))
        case _:
            return launched(operands)


def _last_command(script: str) -> list[str]:
    """What a one-line script runs after its preparations, as in `cd notes && npx ...`."""
    try:
        return shlex.split(re.split("&&|;", script.replace("\\", "/"))[-1])
    except ValueError:
        return []
