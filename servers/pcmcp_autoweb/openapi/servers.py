"""The base URL that a document gives."""

from urllib.parse import urljoin, urlsplit

from pcmcp_autoweb.openapi.nodes import Node, mapping, sequence, text, texts
from pcmcp_autoweb.openapi.routes import PLACEHOLDER


def server_url(servers: object, document_url: str) -> str | None:
    """The first usable one, except that the host which served the document beats the others."""
    urls = [_absolute(_filled(mapping(server)), document_url) for server in sequence(servers) or [{"url": "/"}]]
    usable = [url for url in urls if url is not None]
    own = urlsplit(document_url)[:2]
    return next((url for url in usable if urlsplit(url)[:2] == own), usable[0] if usable else None)


def swagger_url(document: Node, document_url: str) -> str | None:
    own, host = urlsplit(document_url), text(document.get("host")).rpartition("://")[2].rstrip("/")
    base_path = "/" + text(document.get("basePath")).lstrip("/")
    if not host or host == own.netloc:  # the scheme that served the document is known to work, whatever is listed
        return _absolute(base_path, document_url)
    schemes = texts(document.get("schemes")) or [own.scheme]
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return _absolute(f"{scheme}://{host}{base_path}", document_url)


def _filled(server: Node) -> str:
    variables = mapping(server.get("variables"))
    defaults = {name: mapping(variable).get("default") for name, variable in variables.items()}
    values = {name: str(default) for name, default in defaults.items() if default is not None}
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text(server.get("url")).strip())


def _absolute(url: str, document_url: str) -> str | None:
    try:
        parts = urlsplit(urljoin(document_url, url or "/"))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "{" not in url
    except ValueError:
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}" if usable else None
