"""Adds sites and runs their tools, by handing the worker exactly what each job may use."""

import secrets
from typing import Any, TypeVar

from msgspec import structs
from pcmcp_net.messages import Credentials, Reach, WebError
from pcmcp_net.origins import Url, origin_of

from pcmcp.builtin import Context
from pcmcp.children.worker import Answer
from pcmcp.errors import Refusal, RpcError
from pcmcp.gate.toggles import ALLOW_OUTBOUND, ALLOW_PRIVATE
from pcmcp.tasks import Tasks
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire.jsonrpc import Json
from pcmcp_autoweb.library import Library
from pcmcp_autoweb.model import (
    Access,
    ApiCall,
    Departure,
    Discovered,
    Discovery,
    Navigation,
    Seen,
    Settings,
    Site,
    Submission,
    Visit,
)
from pcmcp_autoweb.naming import site_name
from pcmcp_autoweb.offering import Tool
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.placing import base_url_of, is_on, named_origins, placed, sessionless

T = TypeVar("T")

_NOWHERE = "http://nowhere.invalid"  # for a document in a file, until it has said where its API is


class Sites:
    def __init__(self, context: Context) -> None:
        self.library = Library(context.locker)
        self._locker = context.locker
        self._catch_up = context.catch_up
        self._worker = context.worker("pcmcp_autoweb.worker", "CHROME_PATH")
        self._tabs: dict[str, set[str]] = {}
        """For each site's session, those of its callers that this gateway's browser may hold."""
        self._closing = Tasks()

    async def add(self, name: str | None, settings: Settings, by: str, *, vouched: bool = True) -> tuple[Site, Visit]:
        """Add a site, or replace the settings of one from the same source."""
        name = site_name(name, settings.source)
        if name in self.library.sites and self.library.sites[name].settings.source != settings.source:
            raise WebError(f"There is already a site named {name}, from another address. Give this one another name.")
        try:
            return await self._discover(name, settings, by, vouched=vouched, origin=None)
        except WebError as error:
            raise WebError(self._with_exact_advice(str(error), name, settings, by)) from None

    async def add_for_agent(self, name: str | None, settings: Settings, caller: str) -> tuple[Site, Visit]:
        if self._locker.holds_secret(settings.source):
            raise WebError(
                "A site's address cannot hold a secret. The person can add it with `pcmcp web add --header`."
            )
        url = Url.parse(settings.source)
        settings, origin = structs.replace(settings, source=str(url)), url.origin
        known = self.library.sites.get(site_name(name, settings.source))
        if known and known.settings.source == settings.source:  # it keeps what the operator gave it
            if (settings.paths, settings.tags) not in (((), ()), (known.settings.paths, known.settings.tags)):
                raise WebError(f"The site {known.name} was added with other filters. Give this one another name.")
            return await self.refresh(known.name, caller)
        is_opened = any(site.settings.allow_private and site.origin == origin for site in self.library.sites.values())
        vouched = not await self._locker.is_loosened(ALLOW_OUTBOUND)
        return await self.add(name, structs.replace(settings, allow_private=is_opened), caller, vouched=vouched)

    async def refresh(self, name: str, by: str) -> tuple[Site, Visit]:
        site = self.library.require(name)
        return await self._discover(name, site.settings, by, vouched=site.vouched, origin=site.origin)

    async def remove(self, name: str, by: str) -> None:
        await self.library.remove(name, by)
        await self._catch_up()

    async def run(self, tool: Tool, args: Json, caller: str) -> Visit:
        site, does = tool.site, tool.does
        access = structs.replace(
            await self._access(site.name, site.settings, site.origin, f"{site.session}/{caller}"),
            cookies=await self.library.cookies(site, caller),
            confined=self._locker.holds_secret(args),
        )
        if access.confined and not site.vouched:
            raise Refusal(
                "denied",
                f"No person has seen the site {site.name}, so it gets no secret. They can add it with `pcmcp web add`.",
            )
        stored = access.cookies
        if site.has_entrance and not stored:
            entrance = Navigation(structs.replace(access, confined=False), site.settings.source, in_browser=False)
            access = structs.replace(access, cookies=(await self._job("navigate", entrance, Visit)).verbatim.cookies)
        if site.in_browser:
            self._tabs.setdefault(site.session, set()).add(access.session)
        if isinstance(does, Operation):
            assert site.api
            auth = await self._locker.unseal(site.settings.auth, f"site {site.name}")
            answer = await self._job(
                "operate", ApiCall(access, base_url_of(site, does), does, site.api.schemes, auth, args), Visit
            )
        elif isinstance(does, Seen):
            answer = await self._job("submit", Submission(access, does, args), Visit)
        else:
            answer = await self._job(
                "navigate", Navigation(access, _on_site(site, args.get("url")), site.in_browser), Visit
            )
        visit = _kept(site, *answer)
        await self.library.note(site, caller, stored, visit)
        await self._catch_up()
        return visit

    def close_orphaned_tabs(self) -> None:
        """Those of the sites that have been removed, through any gateway."""
        for session in self._tabs.keys() - {site.session for site in self.library.sites.values()}:
            self._closing.spawn(self._job("depart", Departure(sorted(self._tabs.pop(session))), bool))

    async def aclose(self) -> None:
        await self._closing.close()
        await self._worker.aclose()

    async def _discover(
        self, name: str, settings: Settings, by: str, *, vouched: bool, origin: str | None
    ) -> tuple[Site, Visit]:
        """As a stranger, whose cookies are then dropped: a site may log in the very session that it began with."""
        home, fresh = origin or next(iter(named_origins(settings)), _NOWHERE), secrets.token_hex(8)
        access = await self._access(name, settings, home, fresh)
        found, verbatim = await self._job("discover", Discovery(access, settings), Discovered)
        found = structs.replace(found, visit=sessionless(found.visit, verbatim.visit.cookies))
        known = self.library.sites.get(name)
        session = known.session if known and known.origin == home else fresh
        site = placed(name, settings, found, vouched=vouched, origin=origin, session=session)
        visit = _kept(site, found.visit, verbatim.visit)
        await self.library.save(site, by, visit)
        await self._catch_up()
        return site, visit

    def _with_exact_advice(self, problem: str, name: str, settings: Settings, by: str) -> str:
        """The address guard's advice names a bare origin, which would lose the site's path and options."""
        filters = [*(f"--path={path}" for path in settings.paths), *(f"--tag={tag}" for tag in settings.tags)]
        command = self._locker.command("web", "add", settings.source, "--name", name, *filters, "--allow-private")
        exact = "`pcmcp web add` again with --allow-private" if by == OPERATOR else f"`{command}`"
        for origin in named_origins(settings):
            problem = problem.replace(f"`pcmcp web add {origin} --allow-private`", exact)
        return problem

    async def _access(self, name: str, settings: Settings, origin: str, session: str) -> Access:
        private = frozenset({origin, *named_origins(settings)} if settings.allow_private else ())
        reach = Reach(private, await self._locker.is_loosened(ALLOW_PRIVATE), await self._locker.console_ports())
        headers = await self._locker.unseal(settings.headers, f"site {name}")
        return Access(session, reach, Credentials(origin, headers))

    async def _job(self, job: str, order: Any, answer: type[T]) -> Answer[T]:
        try:
            return await self._worker.run(job, order, answer)
        except RpcError as error:
            raise WebError(error.message) from None


def _on_site(site: Site, reference: str | None) -> str:
    url = str(Url.parse(site.url).join(reference or ""))
    if not is_on(site, url):
        raise WebError(
            f"That address is not on this site, which is {origin_of(site.url)}. Add another site with webmcp_create."
        )
    return url


def _kept(site: Site, scrubbed: Visit, verbatim: Visit) -> Visit:
    """Cookies and hidden fields are never shown and must go back as they came, even if they repeat a secret.

    A page that the site redirected to elsewhere is shown, but nobody approved its forms as tools.
    """
    pairs = zip(scrubbed.seen, verbatim.seen, strict=True)
    own = tuple(_with_hidden_fields(seen, exact) for seen, exact in pairs if is_on(site, exact.page))
    return structs.replace(scrubbed, cookies=verbatim.cookies, seen=own)


def _with_hidden_fields(seen: Seen, exact: Seen) -> Seen:
    if seen.refetch or not (seen.form and exact.form):
        return seen
    pairs = zip(seen.form.controls, exact.form.controls, strict=True)
    controls = tuple(own if own.type == "hidden" else shown for shown, own in pairs)
    return structs.replace(seen, form=structs.replace(seen.form, controls=controls))
