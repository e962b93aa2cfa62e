"""A private headless desktop, with real applications on it.

with Desktop() as desktop:
    desktop.start("mousepad", "--disable-server")
    ...  # a gateway started with `desktop.env` in its environment drives it
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"
BUS_LAUNCHER = "/usr/libexec/at-spi-bus-launcher"
PROGRAMS = ("Xvfb", "dbus-daemon", "dbus-send", "openbox", BUS_LAUNCHER)
# What leads to a desktop, or keeps an application off its accessibility bus.
INHERITED = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS"),
    *("NO_AT_BRIDGE", "GTK_A11Y", "SESSION_MANAGER", "XDG_SESSION_TYPE"),
)


def missing(*programs):
    """Which of these, and of the desktop's own programs, are not installed."""
    return [program for program in (*PROGRAMS, *programs) if not shutil.which(program)]


class Desktop:
    """Xvfb and openbox, or with `wayland` a headless weston, on a session bus of their own."""

    def __init__(self, *, wayland=False):
        self.env = {}
        self._wayland = wayland
        self._exits = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as self._exits:
            # Not under pytest's folder, since a socket's path must be short.
            scratch = tempfile.TemporaryDirectory(prefix="desk.", dir="/tmp", ignore_cleanup_errors=True)
            self.folder = Path(self._exits.enter_context(scratch))
            self._log = self._exits.enter_context((self.folder / "log").open("ab"))
            self.env = {
                **{f"XDG_{kind}_HOME": str(self.folder / kind.lower()) for kind in ("CONFIG", "DATA", "CACHE")},
                "XDG_RUNTIME_DIR": str(self.folder),
                "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus",
                "LANG": "C.UTF-8",
                "GSETTINGS_BACKEND": "memory",
                "GIO_USE_VFS": "local",
                "GTK_USE_PORTAL": "0",
                "GSK_RENDERER": "cairo",
                "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
            }
            self._start_weston() if self._wayland else self._start_x()
            self._start_buses()
            self._exits = self._exits.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def environment(self):
        """This process's, leading to this desktop and to no other."""
        return {name: value for name, value in os.environ.items() if name not in INHERITED} | self.env

    def lend(self, monkeypatch):
        """Makes it the desktop of every gateway that the test goes on to start."""
        for name in INHERITED:
            monkeypatch.delenv(name, raising=False)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def start(self, *argv, env=None, **options):
        """The process. It ends with the desktop, unless `stop` ends it sooner."""
        options = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log, **options}
        env = self.environment() | {"HOME": str(self.folder)} | (env or {})
        process = subprocess.Popen(list(map(str, argv)), env=env, cwd=self.folder, start_new_session=True, **options)
        self._exits.callback(self.stop, process)
        return process

    def stop(self, process):
        if process.returncode is None:  # once it is reaped, its id may be another's
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start_x(self):
        readable, writable = os.pipe()
        # Without -noreset the server forgets the accessibility bus whenever its last client leaves.
        options = ("-screen", "0", "1600x1200x24", "-nolisten", "tcp", "-noreset")
        server = self.start("Xvfb", "-displayfd", writable, *options, pass_fds=[writable])
        self._exits.callback(lambda: (server.terminate(), server.wait()))  # so that it removes its socket
        os.close(writable)
        with os.fdopen(readable) as announced:
            self.env |= {"DISPLAY": f":{int(announced.readline())}", "GDK_BACKEND": "x11", "QT_QPA_PLATFORM": "xcb"}
        self.start("openbox", "--sm-disable", "--startup", f"touch {self.folder}/managed")
        self._await((self.folder / "managed").exists)

    def _start_weston(self):
        self.start("weston", "--backend=headless-backend.so", "--socket=wayland", "--idle-time=0")
        self._await((self.folder / "wayland").exists)
        self.env |= {"WAYLAND_DISPLAY": "wayland", "GDK_BACKEND": "wayland"}

    def _start_buses(self):
        self.start("dbus-daemon", "--session", "--nofork", f"--address={self.env['DBUS_SESSION_BUS_ADDRESS']}")
        self._await((self.folder / "bus").exists)
        self.launcher = self.start(BUS_LAUNCHER, "--launch-immediately")
        ask = ["dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus", "/"]
        ask += ["org.freedesktop.DBus.NameHasOwner", "string:org.a11y.Bus"]
        self._await(lambda: b"true" in subprocess.run(ask, env=self.environment(), capture_output=True).stdout)

    def _await(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"the desktop did not start: {(self.folder / 'log').read_text()}"
            time.sleep(0.01)
