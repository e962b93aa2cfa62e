"""Who may use the console. No I/O.

The link works once, and gives the browser a cookie and a key. A cookie is sent to every port of this machine, so
alone it opens only the static files. The key is kept by the page, which no other origin can read, and comes in a
header, which no other origin can send. So it is the CSRF token too.
"""

import hmac
import secrets
import time
from collections.abc import Callable, Mapping

LINK_SECONDS = 15 * 60
KEY_HEADER = "x-pcmcp-key"

_NAMES = ("127.0.0.1", "localhost")


class Door:
    def __init__(self, port: int, clock: Callable[[], float] = time.time) -> None:
        self._code: str | None = secrets.token_urlsafe(32)
        self.link = f"http://{_NAMES[0]}:{port}/login?code={self._code}"
        self.key = secrets.token_urlsafe(32)
        self._cookie = f"pcmcp_console_{port}={secrets.token_urlsafe(32)}"
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in _NAMES}
        self._clock = clock
        self._link_ends = clock() + LINK_SECONDS

    @property
    def set_cookie(self) -> str:
        return f"{self._cookie}; Path=/; HttpOnly; SameSite=Strict"

    def is_own_origin(self, headers: Mapping[str, str]) -> bool:
        host = headers.get("host", "").lower()
        return host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"

    def redeem(self, code: str) -> bool:
        if self._code is None or self._clock() > self._link_ends or not _same(code, self._code):
            return False
        self._code = None
        return True

    def has_cookie(self, headers: Mapping[str, str]) -> bool:
        # Not http.cookies, which gives up at another local app's malformed one.
        return any(_same(pair.strip(), self._cookie) for pair in headers.get("cookie", "").split(";"))

    def has_key(self, headers: Mapping[str, str]) -> bool:
        return _same(headers.get(KEY_HEADER, ""), self.key)


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
