"""Plans the addition or removal of one server."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from pcmcp.catalog.manifests import known_server, known_servers
from pcmcp.catalog.recipes import Recipe, Variable
from pcmcp.config.model import Effect
from pcmcp.config.wording import near_miss
from pcmcp.errors import PcmcpError
from pcmcp.vault.grants import CONFIG_PREFIX, Grant, in_words
from pcmcp.vault.logins import Login
from pcmcp.vault.scrub import placeholder
from pcmcp_hosts.credentials import Credential
from pcmcp_hosts.entries import Entry, is_gateway, launch_of, leave_to_server, option_of, secrets_in
from pcmcp_hosts.importing import check_name
from pcmcp_hosts.plans import VAULT, Plan, described

Ask = Callable[[Variable], str]
"""The value of a variable, or nothing where no one can be asked."""


def check_new_name(plan: Plan, name: str) -> None:
    if problem := check_name(name):
        raise PcmcpError(f"A server cannot be named {name}: {problem}. Choose another.")
    if name in plan.config.servers:
        raise PcmcpError(f"{plan.config.path} already has a server named {name}. Choose another name, or remove it.")


def add_server(plan: Plan, name: str, launch: Entry, policy: Entry) -> None:
    if is_gateway(launch) and plan.config.is_at(option_of(launch, "--config") or plan.vault.home.config):
        raise PcmcpError("That is this same gateway, which cannot be its own server. Give it another --config.")
    launch = plan.secured(name, leave_to_server(launch))
    plan.config.add(name, launch | policy)
    plan.say(plan.config.path, *described("+", name, launch | policy))
    plan.relied_on.add(name)
    for record in plan.records.values():
        record.forget(name)
    if (command := launch.get("command")) and "${" not in command and not shutil.which(os.path.expanduser(command)):  # noqa: PTH111
        plan.notes.append(f"The command {command} was not found. Install it before {name} is used.")


def remove_server(plan: Plan, name: str, logins: list[Login]) -> None:
    """Its grants, bindings and logins go with it, or the next server of that name would have them."""
    config = plan.config
    if name not in config.servers:
        meant = near_miss(name, config.servers)
        hint = f"Did you mean {meant}?" if meant else f"It has: {', '.join(config.servers) or 'none'}."
        raise PcmcpError(f"{config.path} has no server named {name}. {hint}")
    entry = config.servers[name]
    config.remove(name)
    plan.say(config.path, f"- {name}")
    plan.revoked += [grant for grant in plan.grants if _is_for_server(grant, name)]
    plan.say(VAULT, *(f"- the grant {grant.id}: {in_words(grant.terms)}" for grant in plan.revoked))
    plan.unbound += [(secret, binding) for secret, binding in plan.bindings if binding.tool.startswith(f"{name}:")]
    plan.say(VAULT, *(f"- the binding of {secret} to {binding}" for secret, binding in plan.unbound))
    if logins:
        plan.logouts[name] = logins
        plan.say(VAULT, f"- the login to {name}")
    for secret in secrets_in(entry):
        if secret in plan.secrets and secret not in secrets_in(config.servers):
            command = plan.vault.home.command("secret", "delete", secret)
            plan.notes.append(f"The secret {secret} stays in the vault. If nothing else needs it, run: {command}")


def _is_for_server(grant: Grant, name: str) -> bool:
    """A config's own grants are left to it, since one that is revoked never returns."""
    stem, _, level = grant.terms.capability.rpartition(".")
    names_it = (stem == name and level in get_args(Effect)) or (grant.terms.scope.tool or "").startswith(f"{name}:")
    return names_it and not grant.id.startswith(CONFIG_PREFIX)


def command_launch(argv: Sequence[str], env: Mapping[str, str], cwd: Path | None) -> Entry:
    """Hosts start a gateway in any folder, so a command line that leans on this one is tied to it."""
    command, *args = argv
    if os.path.dirname(command) and not command.startswith(("$", "~")):  # noqa: PTH120  Path drops a leading ./
        command = os.path.abspath((cwd or Path()) / command)  # noqa: PTH100  a link, as in a venv, must stay one
    leans = any(_is_relative_path(arg.rpartition("=")[2]) for arg in args)
    folder = cwd.expanduser().absolute() if cwd else Path.cwd() if leans else None
    return launch_of({"command": command, "args": args, "env": dict(env), "cwd": folder and str(folder)})


def recipe_of(name: str) -> Recipe:
    if (known := known_server(name)) and known.recipe:
        return known.recipe
    meant = near_miss(name, known_servers())
    raise PcmcpError(
        f"{name} is not a server that PCMCP knows. Give its command after --, or its address with --url. "
        + (f"Or did you mean {meant}?" if meant else f"It knows: {', '.join(known_servers())}.")
    )


def known_launch(
    plan: Plan, name: str, recipe: Recipe, operands: Sequence[str], env: Mapping[str, str], ask: Ask
) -> Entry:
    if operands and shutil.which(operands[0]) and not os.path.lexists(operands[0]):
        raise PcmcpError(f"{operands[0]} is a program. To launch it, put -- before it: add {name} -- {operands[0]} ...")
    # An operand beyond the last argument is one more of it.
    arguments = [*recipe.arguments, *recipe.arguments[-1:] * len(operands)]
    is_path = [argument.path for argument in arguments] or [False] * len(operands)
    given = [_absolute(operand) if path else operand for operand, path in zip(operands, is_path, strict=False)]
    recipe.entry(given)  # a missing operand is reported before any question
    paths = (Path(text) for text, path in zip(given, is_path, strict=False) if path and "${" not in text)
    plan.notes += [f"{path} does not exist yet." for path in paths if not os.path.lexists(path)]
    values = dict(env)
    for variable in recipe.env:
        value = values.get(variable.name) or ("" if variable.optional else ask(variable))
        credential = Credential(variable.name, value)
        if variable.secret and not credential.is_weak and "${" not in value:
            values[variable.name] = plan.keep_secret(name, credential)
        elif value:
            values[variable.name] = value
        elif variable.secret and not variable.optional:
            values[variable.name] = placeholder(variable.name.lower())
        elif not variable.optional:
            raise PcmcpError(f"{name} needs {variable.description}. Give it with --env {variable.name}=VALUE.")
    return launch_of(recipe.entry(given, values))


def _absolute(path: str) -> str:
    return path if path.startswith("$") else os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def _is_relative_path(text: str) -> bool:
    return not os.path.isabs(text) and os.path.exists(text)  # noqa: PTH110, PTH117  Path raises on a long argument
