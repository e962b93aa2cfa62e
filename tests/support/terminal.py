"""A `pcmcp` command on a pseudo-terminal, and the person in front of it."""

import contextlib
import os
import select
import subprocess
import time

from tests.support.site import PCMCP


class Terminal:
    def __init__(self, *words, env=None):
        self._keyboard, self._device = os.openpty()
        self._process = subprocess.Popen(
            [*PCMCP, *map(str, words)],
            stdin=self._device,
            stdout=self._device,
            stderr=self._device,
            env={**os.environ, **(env or {})},
        )
        self.screen = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)
        os.close(self._device)

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in self.screen:
            has_ended = self._process.poll() is not None
            assert self._read(0.05) or not has_ended, f"it ended without {text!r}:\n{self.screen}"
            assert time.monotonic() < deadline, f"it never showed {text!r}:\n{self.screen}"
        return self

    def paste(self, text):
        os.write(self._keyboard, text.encode())
        return self

    def type(self, text):
        """A key at a time, each after the echo of the last, so that a busy machine cannot run them together."""
        for key in text:
            time.sleep(0.008)
            self.paste(key)
            self._read(10)
        return self

    def exit_code(self):
        code = self._process.wait(30)
        while self._read(0):
            pass
        assert "Traceback" not in self.screen, self.screen
        return code

    def unread_input(self):
        """What the person's shell would be handed next."""
        os.set_blocking(self._device, False)
        with contextlib.suppress(BlockingIOError):
            return os.read(self._device, 4096).decode()
        return ""

    def _read(self, seconds):
        if not select.select([self._keyboard], [], [], seconds)[0]:
            return False
        self.screen += os.read(self._keyboard, 65536).decode(errors="replace")
        return True
