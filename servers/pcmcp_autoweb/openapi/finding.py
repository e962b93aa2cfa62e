"""Guesses where a site keeps its API's document."""

import html as markup
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import urldefrag, urljoin, urlsplit

WELL_KNOWN_PATHS = (
    "/openapi.json",
    "/openapi.yaml",
    "/swagger.json",
    "/swagger.v1.json",  # Gitea and Forgejo
    "/v3/api-docs",  # springdoc
    "/v2/api-docs",  # Springfox
    "/swagger/v1/swagger.json",  # Swashbuckle
    "/openapi/v1.json",  # ASP.NET Core
    "/api/openapi.json",
    "/api/schema/",  # drf-spectacular
    "/spec.json",
    "/.well-known/openapi.json",
)
MAX_LINKS = 8

_MAX_PAGE_BYTES = 2 << 20
_MAX_CANDIDATES = 10_000
# Best first.
_DECLARED, _CONFIGURED, _NAMED_LIKE_ONE, _VIEWER_SCRIPT, _DOCS_PAGE = range(5)

_TAG = re.compile(r"<([a-z][\w-]{0,40})(\s[^<>]{0,4000})>([^<]{0,80})", re.I)
_ATTRIBUTE = re.compile(r"""\s([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_VIEWER = re.compile(r"swagger-?ui|redoc|rapi-?doc|scalar[./]|api-reference|elements-api", re.I)
_SETTING = re.compile(
    r"""(?:\b(?:url|spec-?url)["']?\s{0,8}[:=]|Redoc\.init\()\s{0,80}["'`]([^"'`\s]{1,2000})["'`]""", re.I
)
_VIEWER_ATTRIBUTES = ("spec-url", "apidescriptionurl", "data-spec-url")
_DOCUMENT = re.compile(r"(?:openapi|swagger|api-?docs|\bspec\b).{0,80}\.(?:json|ya?ml)$|/v\d/api-docs$", re.I)
_DOCS = re.compile(r"swagger|openapi|redoc|\bapi[-_/ ]?(?:docs?|documentation|reference)\b|^/?api/?$", re.I)
_NOT_THE_SITES = re.compile(r"\$\{|//petstore3?\.swagger\.io/")  # a template, or what Swagger UI ships with
_ASSET = re.compile(r"\.(?:css|js|png|svg|ico|jpe?g|gif|woff2?|map)$", re.I)


def document_links(url: str, html: bytes) -> list[str]:
    """Best first. The last may be a viewer's script or a page of documentation, on which to look again."""
    page = html[:_MAX_PAGE_BYTES].decode(errors="replace")
    tags = [(tag[1].lower(), _attributes(tag[2]), tag[3]) for tag in islice(_TAG.finditer(page), _MAX_CANDIDATES)]
    base = next((_resolve(url, found["href"]) for name, found, _ in tags if name == "base" and "href" in found), None)
    candidates = [candidate for tag in tags for candidate in _in_tag(*tag)] + list(_in_scripts(page))
    ranked = []
    for rank, written in candidates:
        if (link := _resolve(base or url, written)) and link != urldefrag(url).url:
            elsewhere = urlsplit(link).netloc != urlsplit(url).netloc
            if not (elsewhere and rank >= _VIEWER_SCRIPT):  # such as "Powered by Swagger"
                ranked.append(((rank, elsewhere), link))
    return list(dict.fromkeys(link for _, link in sorted(ranked, key=lambda item: item[0])))[:MAX_LINKS]


def _attributes(source: str) -> dict[str, str]:
    return {name.lower(): markup.unescape("".join(values)).strip() for name, *values in _ATTRIBUTE.findall(source)}


def _in_tag(name: str, attributes: dict[str, str], label: str) -> Iterator[tuple[int, str]]:
    yield from ((_CONFIGURED, attributes[key]) for key in _VIEWER_ATTRIBUTES if key in attributes)
    if _VIEWER.search(f"{attributes.get('id')} {attributes.get('class')}"):
        yield from ((_CONFIGURED, attributes[key]) for key in ("data-source", "data-url") if key in attributes)
    target = attributes.get("href") or attributes.get("src", "")
    path, relations = re.split("[?#]", target)[0], attributes.get("rel", "").lower().split()
    if "service-desc" in relations:
        yield _DECLARED, target
    elif _DOCUMENT.search(path):
        yield _NAMED_LIKE_ONE, target
    elif path.endswith("swagger-initializer.js"):
        yield _VIEWER_SCRIPT, target
    elif "service-doc" in relations or (
        name in ("a", "iframe") and not _ASSET.search(path) and (_DOCS.search(path) or _DOCS.search(label.strip()))
    ):
        yield _DOCS_PAGE, target


def _in_scripts(page: str) -> Iterator[tuple[int, str]]:
    if _VIEWER.search(page):
        for setting in islice(_SETTING.finditer(page.replace("&quot;", '"').replace("\\/", "/")), _MAX_CANDIDATES):
            if not _ASSET.search(setting[1]) and not _NOT_THE_SITES.search(setting[1]):
                yield _CONFIGURED if _DOCUMENT.search(setting[1]) else _NAMED_LIKE_ONE, markup.unescape(setting[1])


def _resolve(base: str, written: str) -> str | None:
    try:
        link = urldefrag(urljoin(base, written)).url
        return link if written and urlsplit(link).scheme in ("http", "https") else None
    except ValueError:
        return None
