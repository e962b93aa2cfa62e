"""The throwaway installation, and the person and agent who use it in view."""

import base64
import contextlib
import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from mcp import Client, StdioServerParameters

from pcmcp.errors import PcmcpError
from pcmcp.wire.jsonrpc import Json

_PCMCP = ("-m", "pcmcp")
_PROGRAMS = Path(sys.executable).parent
# The search model would have to be downloaded, and the desktop is the person's real one.
_CONFIG = "catalog: compact\nsearch_model: none\nbuiltins: {desktop_a11y: false}\n"


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._password = secrets.token_urlsafe()
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("PCMCP_")} | {
            "PCMCP_HOME": str(folder / "home"),
            "PCMCP_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),  # so that no keychain is touched
            "PCMCP_NOTIFY": "0",
            "PYTHONIOENCODING": "utf-8",
        }

    @classmethod
    @contextlib.contextmanager
    def open(cls) -> Iterator["Stage"]:
        with tempfile.TemporaryDirectory(prefix="pcmcp-demo-", ignore_cleanup_errors=True) as folder:
            stage = cls(Path(folder))
            (stage.folder / "home").mkdir(mode=0o700)
            (stage.folder / "home/config.yaml").write_text(_CONFIG)
            stage._run("password", "set", "--password-stdin")  # it stands in for the person's `y`
            yield stage

    def connect(self, caller: str) -> Client:
        args = [*_PCMCP, "serve", "--caller", caller]
        return Client(StdioServerParameters(command=sys.executable, args=args, env=self._env))

    def person(self, *words: str, consents: bool = True, typing: str = "") -> None:
        click.secho(self._tidied(f"  you    $ pcmcp {shlex.join(words)}"), bold=True)
        printed = self._run(*words, *["--password-stdin"] * consents, typing=typing).splitlines()
        self.show("\n".join(line for line in printed if not line.startswith("Note:")))  # they concern a lasting home

    async def agent(self, client: Client, name: str, args: Json, *, held: bool = False) -> str:
        """The answer's text. `held` says whether the call is meant to be."""
        click.secho(f"  agent  > {name} {json.dumps(args)}", bold=True)
        result = await client.call_tool("pcmcp_invoke", {"name": name, "args": args})
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error != held or held != ('"approval_required"' in text):
            raise PcmcpError(f"The demo did not expect this answer from {name}: {text}")
        return text

    def show(self, text: str, colour: str | None = None) -> None:
        lines = self._tidied(text).splitlines()
        click.secho("\n".join(f"           {line}" for line in lines if line.strip()), fg=colour)

    def _run(self, *words: str, typing: str = "") -> str:
        done = subprocess.run(
            [sys.executable, *_PCMCP, *words],
            input=f"{self._password}\n{typing}",
            env=self._env,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode:
            raise PcmcpError(f"The demo failed at `pcmcp {words[0]}`: {done.stderr.strip()}")
        return done.stdout

    def _tidied(self, text: str) -> str:
        """Without the long paths that let a command find this home from anywhere."""
        for path in (f"PCMCP_HOME={self.folder / 'home'} ", f"{self.folder}{os.sep}", f"{_PROGRAMS}{os.sep}"):
            text = text.replace(path, "")
        return text
