"""What `pcmcp doctor` looks at. One fault never hides another that can still be found."""

import asyncio
import contextlib
import fnmatch
import inspect
import pkgutil
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from pcmcp.catalog.manifests import builtin_manifests
from pcmcp.children.child import Child
from pcmcp.children.dialing import SILENT
from pcmcp.children.log import log_path
from pcmcp.children.oauth.bearer import NEEDS_LOGIN
from pcmcp.cli.command import open_home
from pcmcp.config.model import Command, Config, Launch, Unresolved
from pcmcp.config_file import ConfigFile
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.gate.kill_switch import KillSwitch, is_on_in
from pcmcp.home import Home
from pcmcp.operations.servers import problems, server_row
from pcmcp.runtime import Options, Runtime
from pcmcp.text import counted
from pcmcp.vault.audit.verifying import verify
from pcmcp.vault.keeping import described
from pcmcp.vault.vault import Vault

_HOST_CHECKS = "pcmcp_hosts.checks"
_CHECK_SECONDS = 30
_TAIL_LINES = 12
_TAIL_BYTES = 16 * 1024
_LINE_LENGTH = 300
_SOURCES = {"npx": "Node.js", "node": "Node.js", "uvx": "uv", "uv": "uv", "docker": "Docker", "bunx": "Bun"}

Status = Literal["ok", "warning", "problem"]
Report = Callable[[str], None]


class Finding(NamedTuple):
    id: str
    """What was looked at: a part of PCMCP, or a server's name."""
    status: Status
    message: str
    stderr: tuple[str, ...] = ()


async def examine(path: Path | None, workspace: Path | None, report: Report) -> list[Finding]:
    home = open_home(path)
    config, about_config = _config(home, path, workspace)
    report("Checking the vault")
    kill_switch = KillSwitch(home)
    is_open, about_vault = await _vault(home, kill_switch)
    findings = [about_config, *_home(home, kill_switch), *about_vault]
    if config and is_open:
        try:
            async with Runtime.open(Options(path, workspace=workspace)) as runtime:
                findings += await _servers(runtime, config, report)
        except PcmcpError as error:
            findings.append(Finding("servers", "problem", str(error)))
    else:
        findings.append(Finding("servers", "warning", "They cannot be tried until the above is fixed."))
    report("Checking the hosts and the built-ins")
    if is_open:  # it records which hosts were set up
        findings += await _diagnosed("hosts", _HOST_CHECKS, config or Config(), "problem")
    for origin, manifest in builtin_manifests().items():
        if config and manifest.checks and (policy := config.builtins.get(origin)):
            # Few people use every built-in. What one lacks is a problem once the config asks for it.
            fault: Status = "problem" if policy.allow in ("read", "write") else "warning"
            findings += await _diagnosed(origin, manifest.checks, config, fault)
    return findings


def _config(home: Home, path: Path | None, workspace: Path | None) -> tuple[Config | None, Finding]:
    try:
        file = ConfigFile(path or home.config, required=bool(path), workspace=workspace)
    except PcmcpError as error:
        return None, Finding("config", "problem", str(error))
    if not file.config.servers:
        advice = f"{file.path} names no server yet, so only the built-ins are served. Run: {home.command('init')}"
        return file.config, Finding("config", "warning", advice)
    return file.config, Finding("config", "ok", f"{file.path} has {counted(len(file.config.servers), 'server')}.")


def _home(home: Home, kill_switch: KillSwitch) -> list[Finding]:
    findings = []
    if sys.platform != "win32" and home.path.stat().st_mode & 0o077:
        command = shlex.join(["chmod", "700", str(home.path)])
        findings.append(Finding("home", "warning", f"Other users can look into it. Run: {command}"))
    if cause := kill_switch.cause:
        findings.append(Finding("kill switch", "problem", f"It is on: {cause}"))
    return findings


async def _vault(home: Home, kill_switch: KillSwitch) -> tuple[bool, list[Finding]]:
    """Whether a gateway could open it, and what was found. The kill switch learns what the store says of it."""
    findings = []
    try:
        async with Vault.open(home) as vault:
            findings.append(Finding("key", "ok", f"It comes from {described(vault.keys.place)}, and opens the vault."))
            kill_switch.is_on_in_store = is_on_in(await vault.store.revisions())
            anchored = vault.anchor.read()
            verdict = await vault.store.read(lambda db: verify(db, vault.chain, anchored))
            await vault.unseal()
            await vault.store.write(lambda _: None)  # a gateway that cannot write runs no call
    except PcmcpError as error:
        return False, [*findings, Finding("store" if findings else "vault", "problem", str(error))]
    if verdict.faults:
        advice = f"Restore a backup, or keep this as evidence. Run: {home.command('audit', 'verify')}"
        return True, [*findings, Finding("store", "problem", f"In its audit trail, {verdict.faults[0]}. {advice}")]
    secrets, records = counted(len(vault.unsealed.values), "secret"), counted(verdict.records, "record")
    store = f"It is shared, at {vault.store.name}, and" if vault.store.is_shared else "It"
    return True, [*findings, Finding("store", "ok", f"{store} holds {secrets} and an intact audit trail of {records}.")]


async def _servers(runtime: Runtime, config: Config, report: Report) -> list[Finding]:
    waiting = [child for origin, child in runtime.roster.children.items() if origin in config.servers]

    def show() -> None:
        report(f"Starting {', '.join(child.origin for child in waiting)}" if waiting else "Stopping the servers")

    async def tried(child: Child) -> list[Finding]:
        log = log_path(runtime.vault.home.logs, child.origin)
        known = _size(log)
        with contextlib.suppress(Refusal):  # the child keeps the reason
            await child.start("legacy")
        waiting.remove(child)
        show()
        if child.problem:
            failure = _failure(child.problem, config.servers[child.origin].launch)
            return [Finding(child.origin, "problem", failure, _last_lines(log, known))]
        return _started(runtime, child)

    show()
    return [found for findings in await asyncio.gather(*map(tried, list(waiting))) for found in findings]


def _failure(problem: str, launch: Launch) -> str:
    """With its fix, and without the last words that are shown beneath it."""
    fault, _, command = problem.partition(", after saying: ")[0].partition("; set it with: ")
    if command:
        return f"{_sentence(fault)} Run: {command}"
    if isinstance(launch, Command) and "was not found" in fault and launch.command in _SOURCES:
        return f"{_sentence(fault)} It comes with {_SOURCES[launch.command]}."
    if isinstance(launch, Command) and fault.startswith(f"{SILENT} in"):
        return f"{_sentence(fault)} If it is still being downloaded, try again. Otherwise, run its command yourself."
    if fault.startswith(NEEDS_LOGIN) or "; " in fault or isinstance(launch, Unresolved):  # it names its own fix
        return _sentence(fault)
    keys = "`command`, `args` and `env`" if isinstance(launch, Command) else "`url`, and that the server is up"
    return f"{_sentence(fault)} Check its {keys}."


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def _started(runtime: Runtime, child: Child) -> list[Finding]:
    row = server_row(runtime, child, [])
    known = f" It is known as {child.manifest.name}." if child.manifest.name else ""
    summary = f"It starts, and lists {counted(row['tools'], 'tool')}, with `allow: {child.allow}`.{known}"
    warnings = [f"{_sentence(fault)} Update it, or tell its authors." for fault in problems(runtime, child)]
    if row["unreviewed"]:
        command = runtime.vault.home.command("trust", child.origin)
        warnings.append(f"It has {counted(len(row['unreviewed']), 'change')} to review. Run: {command}")
    warnings += _idle_rules(child, set(runtime.directory.offer(child).shelf.entries))
    return [Finding(child.origin, "ok", summary), *(Finding(child.origin, "warning", text) for text in warnings)]


def _idle_rules(child: Child, tools: set[str]) -> list[str]:
    """A misspelt name leaves the tool that was meant without its rule."""
    policy = child.policy
    return [
        f"Its `{key}` names {name}, which matches none of its tools. Correct or remove that."
        for key, names in (("effects", policy.effects), ("rename", policy.rename), ("tiers", policy.tiers))
        for name in names
        if name not in tools and not fnmatch.filter(tools, name)
    ]


def _size(log: Path) -> int:
    try:
        return log.stat().st_size
    except OSError:
        return 0


def _last_lines(log: Path, since: int) -> tuple[str, ...]:
    """What the child has just written. Its log is scrubbed already."""
    size = _size(log)
    try:
        with log.open("rb") as file:
            file.seek(max(since if since <= size else 0, size - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).decode(errors="replace").expandtabs(4).splitlines()
    except OSError:
        return ()
    own = [line[:_LINE_LENGTH] for line in lines if line.strip() and not line.startswith("[pcmcp ")]
    return tuple(own[-_TAIL_LINES:])


async def _diagnosed(area: str, module: str, config: Config, fault: Status) -> list[Finding]:
    """What a module outside the core says. Its `diagnose` is given the config, if it takes an argument."""
    try:
        diagnose = pkgutil.resolve_name(f"{module}:diagnose")
        async with asyncio.timeout(_CHECK_SECONDS):
            results = await (diagnose(config) if inspect.signature(diagnose).parameters else diagnose())
    except TimeoutError:
        return [Finding(area, fault, f"Its checks gave no answer in {_CHECK_SECONDS} s. Try again.")]
    except PcmcpError as error:
        return [Finding(area, fault, str(error))]
    except Exception as error:  # noqa: BLE001  a broken installation is what this is run on
        return [Finding(area, fault, f"Its checks failed ({type(error).__name__}: {error}). Reinstall PCMCP.")]
    return [Finding(area, "ok" if is_ok else fault, message) for is_ok, message in results]
