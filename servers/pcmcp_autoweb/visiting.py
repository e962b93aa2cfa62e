"""The worker's jobs on a known site: open a page, send a form, call an operation."""

import base64
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import structs
from pcmcp_net.client import WebClient
from pcmcp_net.messages import Credentials, Fetched, Outgoing, WebError
from pcmcp_net.origins import origin_of
from pcmcp_net.walls import wall_in

from pcmcp_autoweb.live.browsers import Browsers
from pcmcp_autoweb.live.model import LivePage
from pcmcp_autoweb.model import Access, ApiCall, Departure, Navigation, Seen, Submission, Visit
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_autoweb.openapi.security import credentials_for
from pcmcp_autoweb.pages.keys import hidden_state
from pcmcp_autoweb.pages.model import Form, Page
from pcmcp_autoweb.pages.reading import read_forms, read_page
from pcmcp_autoweb.pages.submitting import submission
from pcmcp_autoweb.rules import button_effect

_REFRESHES = 3
_SHOWN_HEADERS = ("location", "link", "etag", "retry-after", "x-total-count")
_TEXT_TYPES = ("text/", "json", "xml", "yaml", "javascript", "x-www-form-urlencoded")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Visitor:
    def __init__(self, browsers: Browsers) -> None:
        self._browsers = browsers

    async def navigate(self, order: Navigation) -> Visit:
        access = order.access
        if order.in_browser:
            return live_visit(
                await self._browsers.visit(access.session, order.url, access.reach, access.credentials, access.cookies)
            )
        return await _with_client(access, lambda client: _land(client, Outgoing("GET", order.url), access))

    async def submit(self, order: Submission) -> Visit:
        access, seen = order.access, order.seen
        if seen.live:
            page = await self._browsers.run(
                access.session,
                seen.page,
                seen.live,
                order.args,
                access.reach,
                access.credentials,
                access.cookies,
                confined=access.confined,
            )
            return live_visit(page)
        return await _with_client(access, lambda client: _submit(client, order))

    async def operate(self, order: ApiCall) -> Visit:
        access, own = order.access, order.access.credentials
        keys = credentials_for(order.schemes, order.operation, own.origin, order.auth)
        credentials = Credentials(own.origin, keys.headers | own.headers, keys.query, keys.cookies)

        async def call(client: WebClient) -> Visit:
            outgoing = request_for(order.operation, order.base_url, order.args)
            return _api_visit(await _send(client, outgoing, access))

        return await _with_client(structs.replace(access, credentials=credentials), call)

    async def depart(self, order: Departure) -> bool:
        for session in order.sessions:
            await self._browsers.forget(session)
        return True


async def arrive(client: WebClient, fetched: Fetched, access: Access) -> tuple[Fetched, Page | None]:
    """Follow a page's own redirects, and read where they end."""
    for left in reversed(range(_REFRESHES + 1)):
        if not is_html(fetched):
            return fetched, None
        page = read_page(fetched.url, fetched.body, fetched.headers.get("content-type", ""))
        may_follow = page.refresh_url and (not access.confined or origin_of(page.refresh_url) == origin_of(page.url))
        if not (left and page.refresh_url and may_follow) or page.forms:
            break
        fetched = await client.send(Outgoing("GET", page.refresh_url))
    return fetched, page


def page_visit(fetched: Fetched, page: Page | None) -> Visit:
    problem = wall_in(fetched) or (f"The site answered {fetched.status}." if fetched.status >= 400 else None)
    visit = Visit(url=fetched.url, status=fetched.status, problem=problem)
    if page is None:
        text = _text_of(fetched)
        return structs.replace(visit, text=text or "", attachment=_attachment(fetched) if text is None else None)
    seen = tuple(Seen(page.url, form, refetch=fetched.method == "GET") for form in page.forms)
    note = (
        "\n\n(Scripts build this page. The person can add the site again with --browser.)"
        if page.is_script_built
        else ""
    )
    return structs.replace(visit, title=page.title, text=page.text + note, seen=seen)


def live_visit(page: LivePage) -> Visit:
    output = "" if page.output is None else f"The tool answered: {page.output}\n\n"
    seen = tuple(Seen(page.url, live=tool) for tool in page.tools)
    problem = page.wall or (f"The site answered {page.status}." if page.status >= 400 else None)
    return Visit(list(page.cookies), page.url, page.status, page.title, output + page.text, seen=seen, problem=problem)


def is_html(fetched: Fetched) -> bool:
    kind = _media_type(fetched)
    return "html" in kind if kind else fetched.body.lstrip()[:1] == b"<"


async def _with_client(access: Access, work: Callable[[WebClient], Awaitable[Visit]]) -> Visit:
    """Cookies come back even from a job that fails, since a session may have begun or ended on the way."""
    async with WebClient(access.reach, credentials=access.credentials, cookies=access.cookies) as client:
        try:
            visit = await work(client)
        except WebError as error:
            visit = Visit(problem=str(error))
        return structs.replace(visit, cookies=client.cookies)


async def _send(client: WebClient, outgoing: Outgoing, access: Access) -> Fetched:
    if access.confined and origin_of(outgoing.url) != access.credentials.origin:
        raise WebError(
            f"This would send a secret to {origin_of(outgoing.url)}, which is another origin. Nothing was sent."
        )
    return await client.send(outgoing, confined=access.confined)


async def _land(client: WebClient, outgoing: Outgoing, access: Access) -> Visit:
    return page_visit(*await arrive(client, await _send(client, outgoing, access), access))


async def _submit(client: WebClient, order: Submission) -> Visit:
    form, args = order.seen.form, order.args
    assert form is not None
    if not order.seen.refetch:
        return await _land(client, submission(form, args), order.access)

    fetched = await client.send(Outgoing("GET", order.seen.page))  # for fresh tokens
    forms = read_forms(fetched.url, fetched.body, fetched.headers.get("content-type", "")) if is_html(fetched) else []
    fresh = {each.key: each for each in forms}
    if form.key not in fresh or not _presses_the_same(form, fresh[form.key], args):
        problem = "Nothing was sent: the form has changed, or is no longer on its page. The site may want a login."
        return structs.replace(page_visit(*await arrive(client, fetched, order.access)), problem=problem)
    visit = await _land(client, submission(fresh[form.key], args), order.access)
    return structs.replace(visit, seen=tuple(_at_home(seen, fresh) for seen in visit.seen))


def _at_home(seen: Seen, before: dict[str, Form]) -> Seen:
    """A form that an answer only shows again stays on the page where it was.

    After a POST, only that page can give it fresh tokens. A search box that moved would change the tool list each time.
    """
    form, twin = seen.form, before.get(seen.shape.key)
    if not form or not twin or hidden_state(form.controls) != hidden_state(twin.controls):
        return seen
    if seen.refetch:
        is_lone_box = form.is_search and len(form.schema["properties"]) == 1
        stays = is_lone_box and form.action.partition("?")[0] == twin.action.partition("?")[0]
    else:
        stays = [button.label for button in form.buttons] == [button.label for button in twin.buttons]
    return Seen(twin.page_url, twin) if stays else seen


def _presses_the_same(judged: Form, fresh: Form, args: dict[str, Any]) -> bool:
    """The gate judged the stored form. The page must not have changed what it was judged by."""

    def pressed(form: Form) -> tuple[object, ...] | None:
        label = args.get(form.button_argument or "", form.buttons[0].label)
        button = next((button for button in form.buttons if button.label == label), None)
        if button is None:
            return None
        effect = button_effect(Seen(form.page_url, form), button)
        return button.label, button.intent, origin_of(button.action), effect, form.needs_review

    return pressed(judged) == pressed(fresh)


def _api_visit(fetched: Fetched) -> Visit:
    text = _text_of(fetched)
    answer: dict[str, Any] = {"status": fetched.status}
    if headers := {name: fetched.headers[name] for name in _SHOWN_HEADERS if name in fetched.headers}:
        answer["headers"] = headers
    if text:
        answer["body"] = _json_or(text) if "json" in _media_type(fetched) else text
    problem = wall_in(fetched) if fetched.status >= 400 else None
    attachment = _attachment(fetched) if text is None else None
    text = msgspec.json.encode(answer | ({"note": problem} if problem else {})).decode()
    return Visit(url=fetched.url, status=fetched.status, text=text, attachment=attachment)


def _json_or(text: str) -> Any:
    try:
        return msgspec.json.decode(text, type=msgspec.Raw)  # as it came, so that no long number is rounded
    except (msgspec.DecodeError, RecursionError):
        return text


def _media_type(fetched: Fetched) -> str:
    return fetched.headers.get("content-type", "").partition(";")[0].strip().lower()


def _text_of(fetched: Fetched) -> str | None:
    """None for a body that is not text."""
    declared = fetched.headers.get("content-type", "").lower().partition("charset=")[2].split(";")[0].strip("\"' ")
    is_text = any(mark in _media_type(fetched) for mark in _TEXT_TYPES) and "openxml" not in _media_type(fetched)
    for charset in (declared, "utf-8"):
        try:
            text = fetched.body.decode(charset, "replace" if is_text else "strict").removeprefix("\ufeff")
        except (LookupError, ValueError):
            continue
        return text.encode(errors="replace").decode() if is_text or "\0" not in text else None
    return None


def _attachment(fetched: Fetched) -> dict[str, Any]:
    data, kind = base64.b64encode(fetched.body).decode(), _media_type(fetched) or "application/octet-stream"
    if kind in _IMAGE_TYPES:
        return {"type": "image", "data": data, "mimeType": kind}
    return {"type": "resource", "resource": {"uri": fetched.url, "mimeType": kind, "blob": data}}
