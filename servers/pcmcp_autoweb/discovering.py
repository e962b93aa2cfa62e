"""The worker's first job on a site: find out what is there."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from msgspec import structs
from pcmcp_net.client import WebClient
from pcmcp_net.messages import Fetched, Outgoing, WebError
from pcmcp_net.origins import Url, origin_of
from pcmcp_net.walls import wall_in

from pcmcp_autoweb.live.browsers import Browsers
from pcmcp_autoweb.model import Discovered, Discovery, Visit
from pcmcp_autoweb.openapi.finding import WELL_KNOWN_PATHS, document_links
from pcmcp_autoweb.openapi.loading import load_api, parse_document
from pcmcp_autoweb.openapi.model import Api
from pcmcp_autoweb.visiting import arrive, is_html, live_visit, page_visit

DOCUMENT_BYTES = 64 * 2**20
_SEARCH_SECONDS = 10.0
_LINKS_A_PAGE = 4


class Discoverer:
    def __init__(self, browsers: Browsers) -> None:
        self._browsers = browsers

    async def discover(self, order: Discovery) -> Discovered:
        access = order.access
        async with WebClient(access.reach, credentials=access.credentials, cookies=access.cookies) as client:
            found = await _Search(client, order).run()
            found = structs.replace(found, visit=structs.replace(found.visit, cookies=client.cookies))
        return await self._rendered(order, found) if found.in_browser else found

    async def _rendered(self, order: Discovery, found: Discovered) -> Discovered:
        access, visit = order.access, found.visit
        try:
            page = await self._browsers.visit(
                access.session, visit.url, access.reach, access.credentials, visit.cookies
            )
        except WebError as error:
            if order.settings.browser or not (found.api or visit.seen):
                raise WebError(f"This page needs a browser. {error}") from None
            warning = f"Scripts build part of this page, and that part is left out. {error}"
            return structs.replace(found, in_browser=False, warnings=(*found.warnings, warning))
        finally:
            await self._browsers.forget(access.session)
        return structs.replace(found, visit=live_visit(page))


class _Search:
    def __init__(self, client: WebClient, order: Discovery) -> None:
        self._client = client
        self._order = order
        self._settings = order.settings
        self._tried: set[str] = set()

    async def run(self) -> Discovered:
        source = self._settings.source
        if source.startswith("file:"):
            if (document := parse_document(await self._bytes(source))) is None:
                raise WebError("That file is not a Swagger or OpenAPI document.")
            return Discovered(Visit(), await self._api(document, source), is_document=True)

        fetched = await self._get(source)
        if wall := wall_in(fetched):
            raise WebError(wall)
        if (
            fetched.status < 400
            and not fetched.body.lstrip().startswith(b"<")
            and (document := parse_document(fetched.body))
        ):
            return Discovered(Visit(url=fetched.url), await self._api(document, fetched.url), is_document=True)

        fetched, page = await arrive(self._client, fetched, self._order.access)
        api, warnings = await self._api_near(fetched)
        if api is None and fetched.status >= 400:
            raise WebError(f"The site answered {fetched.status}. Check the address.")
        if api is None and page is None:
            kind = fetched.headers.get("content-type", "of no stated type")[:100]
            raise WebError(" ".join([f"That is not an HTML page or an OpenAPI document; it is {kind}.", *warnings]))
        # A script-built page that has a document is usually only that document's viewer.
        needs_browser = page is not None and page.is_script_built and api is None
        in_browser = needs_browser if self._settings.browser is None else self._settings.browser
        return Discovered(page_visit(fetched, page), api, in_browser=in_browser, warnings=warnings)

    async def _api_near(self, page: Fetched) -> tuple[Api | None, tuple[str, ...]]:
        """By the page's links, the links of a documentation page among them, and then the usual places."""
        here = Url.parse(page.url)
        usual = [str(here.join(path)) for path in WELL_KNOWN_PATHS]
        try:
            async with asyncio.timeout(_SEARCH_SECONDS):
                linked = await self._fetch_all(_links(page), here)
                found = _first_document(linked)
                found = found or _first_document(
                    await self._fetch_all([u for each in linked for u in _links(each)], here)
                )
                found = found or _first_document(await self._fetch_all(usual, here))
            return (await self._api(*found) if found else None), ()
        except TimeoutError:
            return None, ("The search for an API document timed out. If there is one, add it by its own URL.",)
        except WebError as error:
            return None, (f"Its API document was left out. {error}",)

    async def _fetch_all(self, urls: Iterable[str], here: Url) -> list[Fetched]:
        async def fetch(url: str) -> Fetched | None:
            with contextlib.suppress(WebError):
                if origin_of(url) == here.origin and (fetched := await self._get(url)).status == 200:
                    return fetched
            return None

        new = [url for url in dict.fromkeys(urls) if url not in self._tried]
        self._tried.update(new)
        return [fetched for fetched in await asyncio.gather(*map(fetch, new)) if fetched]

    async def _api(self, document: dict[str, Any], url: str) -> Api:
        return await load_api(document, url, self._bytes, paths=self._settings.paths, tags=self._settings.tags)

    async def _get(self, url: str) -> Fetched:
        return await self._client.send(Outgoing("GET", url), max_bytes=DOCUMENT_BYTES)

    async def _bytes(self, url: str) -> bytes:
        if url.startswith("file:") and self._settings.source.startswith("file:"):
            return _read_file(_path(url), within=_path(self._settings.source).parent)
        if (fetched := await self._get(url)).status != 200:
            raise WebError(f"{origin_of(url)} answered {fetched.status} for a part of the document.")
        return fetched.body


def _links(fetched: Fetched) -> list[str]:
    return document_links(fetched.url, fetched.body)[:_LINKS_A_PAGE] if is_html(fetched) else []


def _first_document(answers: Iterable[Fetched]) -> tuple[dict[str, Any], str] | None:
    documents = (
        (parse_document(fetched.body), fetched.url) for fetched in answers if not fetched.body.lstrip().startswith(b"<")
    )
    return next(((document, url) for document, url in documents if document), None)


def _path(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path)).resolve()


def _read_file(path: Path, within: Path) -> bytes:
    if not path.is_relative_to(within):
        raise WebError(f"The document refers to {path}, which is outside its own folder.")
    try:
        if not path.is_file() or path.stat().st_size > DOCUMENT_BYTES:
            raise WebError(f"{path} is not a file of at most {DOCUMENT_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise WebError(f"Cannot read {path}: {error.strerror}.") from None
