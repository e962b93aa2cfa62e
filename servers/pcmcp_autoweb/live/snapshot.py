"""The page as it is now, read as forms whose controls lead back to the live elements."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from pcmcp_net.chromium import Tab, browser_errors
from pcmcp_net.messages import WebError

from pcmcp_autoweb.live.model import LiveTool
from pcmcp_autoweb.pages import charsets, limits
from pcmcp_autoweb.pages.controls import contributes
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.forms import forms_of
from pcmcp_autoweb.pages.model import Form
from pcmcp_autoweb.pages.owners import form_elements

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, JSHandle

_NUMBER = "data-pcmcp-element"


@dataclass(frozen=True)
class LiveForm:
    form: Form
    numbers: list[int | None]
    """Of the element behind each control."""

    @property
    def tool(self) -> LiveTool:
        form = self.form
        properties = {name: _without_contents(schema) for name, schema in form.schema["properties"].items()}
        return LiveTool(
            "form",
            form.key,
            form.name,
            form.description,
            form.schema | {"properties": properties},
            form.buttons,
            form.button_argument,
            read_only=all(button.intent == "GET" for button in form.buttons),
            is_search=form.is_search,
            needs_review=form.needs_review,
        )


class Snapshot:
    def __init__(self, url: str, html: str, handle: "JSHandle") -> None:
        self.html = html
        self.document = Document(url, html, charsets.UTF_8)
        self._handle = handle
        members = (list(filter(contributes, element.members)) for element in form_elements(self.document))
        numbers = ([_number(member.attributes) for member in each] for each in members if each)
        self.forms = [LiveForm(*pair) for pair in zip(forms_of(self.document), numbers, strict=True)]

    def form(self, key: str) -> LiveForm:
        for live in self.forms:
            if live.form.key == key:
                return live
        raise WebError("The page no longer shows this form or button. Navigate to it again to see what it has now.")

    async def element(self, number: int | None) -> "ElementHandle":
        handle = await self._handle.evaluate_handle("({elements}, number) => elements[number]", number)
        if (element := handle.as_element()) is None:
            raise WebError("The page changed while it was being read.")
        return element

    async def number_of(self, element: "ElementHandle") -> int:
        """-1 if it is no longer a control of the page."""
        return int(await self._handle.evaluate("({elements}, element) => elements.indexOf(element)", element))


@asynccontextmanager
async def snapshot_of(tab: Tab) -> AsyncIterator[Snapshot]:
    if not tab.url:
        raise WebError("The browser was led away from the site, to something that is not a web page.")
    handle = await tab.page.evaluate_handle(_script())
    try:
        html = await handle.evaluate("({html}, most) => html.slice(0, most + 1)", limits.SIZE.most)
        yield Snapshot(tab.url, charsets.without_surrogates(str(html)), handle)
    finally:
        with suppress(WebError), browser_errors("let go of the page"):
            await handle.dispose()


@cache
def _script() -> str:
    sources = (files(__package__).joinpath(name).read_text("utf-8") for name in ("grouping.js", "snapshot.js"))
    return "() => {\n" + "\n".join(sources) + "\nreturn snapshot(); }"


def _number(attributes: dict[str, str]) -> int | None:
    return int(attributes[_NUMBER]) if _NUMBER in attributes else None


def _without_contents(schema: dict[str, Any]) -> dict[str, Any]:
    """A live field's default is whatever was last typed, which may be a secret, and tools are stored."""
    return {word: value for word, value in schema.items() if word != "default" or "enum" in schema}
