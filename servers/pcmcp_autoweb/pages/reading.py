"""Reads a response as a page. Raises WebError for what is not text, or is past the limits."""

import re

from pcmcp_net.messages import WebError

from pcmcp_autoweb.pages import charsets, limits, urls
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.forms import forms_of
from pcmcp_autoweb.pages.model import Form, Page
from pcmcp_autoweb.pages.text import text_of

_HTML_TYPES = frozenset({"", "text/html", "application/xhtml+xml"})
_TEXT_TYPE = re.compile(r"^text/|[/+-](?:json|ndjson|xml|yaml|javascript)$")
_REFRESH = re.compile(r"""\s*+(\d{1,9})[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S)
_LONGEST_WAIT = 10  # seconds; a later refresh is a session running out, not a redirect
_REGISTERS_TOOLS = re.compile(r"\b(?:registerTool|provideContext)\b")
_SCRIPTS = 'script:not([type]), script[type=""], script[type="module" i], script[type*="script" i]'
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #svelte, #swagger-ui, app-root, [ng-app], [data-reactroot]"
_PLACEHOLDER = re.compile(r"\W*(?:(?:loading|please wait)\b.{0,40}|.{0,80}\bjavascript\b.{0,120})?", re.I | re.S)
_MOST_AROUND_A_SHELL = 500  # characters of header and footer


def read_page(url: str, body: bytes, content_type: str) -> Page:
    """Text that is not HTML, such as JSON, is a page without forms."""
    text, charset, is_html = _decode(body, content_type)
    return read_html(url, text, charset) if is_html else Page(url, "", (), text)


def read_forms(url: str, body: bytes, content_type: str) -> list[Form]:
    text, charset, is_html = _decode(body, content_type)
    return forms_of(Document(url, text, charset)) if is_html else []


def read_html(url: str, html: str, charset: str = charsets.UTF_8) -> Page:
    """For a page that is already decoded. `charset` is the encoding that its forms are sent in by default."""
    document = Document(url, charsets.without_surrogates(html), charsets.named(charset) or charsets.UTF_8)
    forms, text = tuple(forms_of(document)), text_of(document)
    is_script_built = _registers_tools(document) or (not forms and _is_shell(document, text))
    return Page(url, document.title, forms, text, is_script_built, _refresh_url(document))


def _decode(body: bytes, content_type: str) -> tuple[str, str, bool]:
    limits.SIZE.check(len(body))
    media_type = content_type.partition(";")[0].strip().lower()
    is_html = media_type in _HTML_TYPES
    if not is_html and not _TEXT_TYPE.search(media_type):
        raise WebError(f"The response is {media_type[:80]} ({len(body):,} bytes), not a web page or text.")
    return *charsets.decode_page(body, content_type, is_html=is_html), is_html


def _registers_tools(document: Document) -> bool:
    sources = (script.text() for script in document.tree.css("script") if not document.around(script).is_foreign)
    return any("modelContext" in source and _REGISTERS_TOOLS.search(source) for source in sources)


def _is_shell(document: Document, text: str) -> bool:
    if len(text) > _MOST_AROUND_A_SHELL or document.tree.css_first(_SCRIPTS) is None:
        return False
    mount_points = document.tree.css(_MOUNT_POINTS)[:10]
    return any(_PLACEHOLDER.fullmatch(shown) for shown in (text, *(node.text() for node in mount_points)))


def _refresh_url(document: Document) -> str | None:
    found = next(filter(None, map(_REFRESH.match, document.meta("http-equiv", "refresh"))), None)
    if not found or int(found[1]) > _LONGEST_WAIT:
        return None
    target = document.resolve(found[2] or found[3] or found[4] or "")
    return target if target and urls.without_fragment(target) != document.address else None
