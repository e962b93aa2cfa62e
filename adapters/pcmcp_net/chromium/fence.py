"""Which origins a tab may talk to, beyond what the address guard decides. No I/O."""

from collections.abc import Iterable

from pcmcp_net.hops import fixed_cookies
from pcmcp_net.leaks import carries
from pcmcp_net.messages import Credentials, Reach, WebError
from pcmcp_net.origins import Url


class Fence:
    """Open at first. Once a secret is typed, it passes through two further states:

    sealed    while the document that was typed into lives, only the secret's origin is reached;
    watchful  afterwards, another origin is opened by a request to it that is seen not to carry the secret.
    """

    def __init__(self) -> None:
        self.reach = Reach()
        self.credentials: Credentials | None = None
        self._typed: dict[str, set[str]] = {}
        self._open_origins: set[str] | None = None
        self._sealed = False

    def seal(self, origin: str, values: Iterable[str]) -> None:
        self._typed.setdefault(origin, set()).update(values)
        self._open_origins, self._sealed = {origin}, True

    def document_replaced(self) -> None:
        self._sealed = False

    def knows(self, origin: str) -> bool:
        """Whether a rule names the origin."""
        with_credentials = self.credentials is not None and self.credentials.origin == origin
        return with_credentials or origin in self.reach.private_origins or origin in (self._open_origins or ())

    def credentials_for(self, url: Url) -> Credentials | None:
        return self.credentials if self.credentials and self.credentials.origin == url.origin else None

    def check_request(self, url: Url, contents: str, *, is_leaving: bool) -> None:
        """`is_leaving` marks a navigation with no body that a redirect or our caller asked for, and not a script."""
        for origin, values in self._typed.items():
            # A site's name is in every Referer, and may well be the user name too.
            if url.origin != origin and carries(f"{url}\n{contents}".replace(origin, ""), values):
                raise WebError(f"A request was blocked that would have carried what was typed away from {origin}.")
        if self._open_origins is not None and (is_leaving or not self._sealed):
            self._open_origins.add(url.origin)
        self.check_connection(url)

    def check_connection(self, url: Url) -> None:
        if self._open_origins is not None and url.origin not in self._open_origins:
            raise WebError(
                "Requests to other origins are blocked from a page that a secret was typed into. "
                "If the page needs them, navigate to it again."
            )
        if self.credentials and fixed_cookies(self.credentials):
            home = Url.parse(self.credentials.origin)
            if url.host == home.host and url.origin != home.origin:  # A browser's cookies know no ports.
                raise WebError(f"{url.origin} was not contacted: it would be sent the cookies of {home.origin}.")
