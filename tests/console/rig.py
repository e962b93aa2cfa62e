"""A real `pcmcp console`, and a way into it with no browser."""

import contextlib
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass

import httpx2

from tests.support.site import PASSWORD, PCMCP


@dataclass
class RunningConsole:
    process: subprocess.Popen
    link: str

    @property
    def origin(self):
        return self.link.partition("/login")[0]

    def stranger(self):
        return httpx2.Client(base_url=self.origin, trust_env=False, timeout=60)

    def log_in(self):
        """A client that holds what a browser would."""
        client = self.stranger()
        client.headers["x-pcmcp-key"] = re.search('name="key" content="(.+?)"', client.get(self.link).text)[1]
        return client


def set_password(home):
    command = [*PCMCP, "password", "set", "--password-stdin"]
    subprocess.run(command, input=f"{PASSWORD}\n", text=True, capture_output=True, check=True, env=_env(home))


@contextlib.contextmanager
def running_console(home):
    """The home must have the tests' password."""
    command = [*PCMCP, "console", "--no-open", "--port", "0", "--password-stdin"]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=_env(home)) as process,
    ):

        def logged():
            log.seek(0)
            return log.read()

        try:
            print(PASSWORD, file=process.stdin, flush=True)
            process.stdin.close()
            link = process.stdout.readline().strip()
            assert link, logged()
            yield RunningConsole(process, link)
        finally:
            process.terminate()
        assert process.wait(30) == 0, logged()
        assert "Traceback" not in logged(), logged()


def _env(home):
    return {**os.environ, "PCMCP_HOME": str(home)}
