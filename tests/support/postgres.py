"""A real PostgreSQL server on loopback, in a folder of its own."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

PASSWORD = "db-pass-7Qx"


def programs():
    """The folder that holds initdb, or None."""
    found = shutil.which("initdb") or max(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, *settings):
        self._folder = Path(tempfile.mkdtemp(prefix="pcmcp-postgres-"))
        self._settings = [word for setting in settings for word in ("-c", setting)]
        self._as_user = {"cwd": self._folder}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self._folder, "nobody")
            self._as_user["user"] = "nobody"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._numbers = itertools.count()
        self.process = None

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        options = ["-D", "data", "-U", "pcmcp", "-A", "password", "--pwfile", "password", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [programs() / "initdb", *options, "--no-locale"], check=True, capture_output=True, **self._as_user
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self._settings]
        self.process = subprocess.Popen([programs() / "postgres", *options], stderr=subprocess.DEVNULL, **self._as_user)
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(psycopg.OperationalError):
                return sql(self.url("postgres"), "SELECT 1")
            assert self.process.poll() is None and time.monotonic() < deadline, "PostgreSQL did not start"
            time.sleep(0.05)

    def crash(self):
        """An immediate shutdown, with no checkpoint, so that the next start is a recovery."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(30)

    def url(self, database):
        return f"postgresql://pcmcp:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """A schema, which is much quicker to make."""
        name = f"store_{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
