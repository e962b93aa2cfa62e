"""Pins the package that a launch runs to today's version, so that a later release does not run unseen."""

import asyncio
import re
import shutil
import subprocess
from itertools import pairwise
from typing import NamedTuple

from pcmcp.catalog.runners import launched
from pcmcp.errors import PcmcpError
from pcmcp_hosts.entries import Entry

_LOOKUP_SECONDS = 30
_RUNNER = re.compile(r"(?i)(?:.*[/\\])?(?:(?P<npm>npx|pnpx|bunx|dlx)|uvx)(?:\.(?:exe|cmd))?")
_FLOATING = re.compile(r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?P<extras>\[[\w,-]+\])?(?:@latest)?")
_SOURCE_OPTIONS = ("--from", "--package")
_OTHER_INDEX = re.compile(r"--(?:registry|(?:default-|extra-)?index)")
_VERSION = re.compile(r"\d[\w.+!-]*")


class Package(NamedTuple):
    name: str
    on_npm: bool
    at: int
    """Which argument names it."""


def floating_package(launch: Entry) -> Package | None:
    """The package, if the launch takes whichever version is newest."""
    argv = [launch.get("command", ""), *launch.get("args", ())]
    runner = next(filter(None, map(_RUNNER.fullmatch, argv)), None)
    if not runner or any(map(_OTHER_INDEX.match, argv)):
        return None
    program = launched(argv)
    for at, (before, arg) in enumerate(pairwise(argv)):
        is_source = before in _SOURCE_OPTIONS or (before == "-p" and runner["npm"])
        if is_source or launched(["npx", arg]) == program:
            found = _FLOATING.fullmatch(arg)
            return found and Package(found["name"], bool(runner["npm"]), at)
        if arg.startswith(_SOURCE_OPTIONS) and "=" in arg:
            break
    return None


def pinned(launch: Entry, package: Package, version: str) -> Entry:
    args = list(launch["args"])
    is_requirement = package.at > 0 and args[package.at - 1] == "--from"
    args[package.at] = args[package.at].removesuffix("@latest") + ("==" if is_requirement else "@") + version
    return launch | {"args": args}


async def newest_version(package: Package) -> str:
    """Asks the package manager itself, which knows the person's registry and its credentials."""
    if package.on_npm:
        argv, question = ["npm", "view", package.name, "version", "--fetch-retries=0"], ""
    else:
        argv = ["uv", "pip", "compile", "--quiet", "--no-deps", "--no-header", "--no-annotate", "--universal", "-"]
        question = package.name
    if not (program := shutil.which(argv[0])):
        raise PcmcpError(f"{argv[0]} is not installed")
    try:
        done = await asyncio.to_thread(
            subprocess.run, [program, *argv[1:]], input=question.encode(), capture_output=True, timeout=_LOOKUP_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise PcmcpError(f"{argv[0]} gave no answer in {_LOOKUP_SECONDS} s") from None
    version = _VERSION.match(done.stdout.decode(errors="replace").rpartition("==")[2].strip())
    if done.returncode or not version:
        raise PcmcpError(f"{argv[0]} could not look up {package.name}")
    return version[0]
