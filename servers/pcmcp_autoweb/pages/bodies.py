"""The three encodings of a form's entries."""

import hashlib
import re
from collections.abc import Callable
from urllib.parse import quote_plus

from pcmcp_autoweb.pages.arguments import Upload
from pcmcp_autoweb.pages.charsets import encode
from pcmcp_autoweb.pages.model import MULTIPART, PLAIN_TEXT, URLENCODED

Entry = tuple[str, str | Upload]

_NEWLINE = re.compile(r"\r\n?|\n")


def query(entries: list[Entry], charset: str) -> str:
    def escaped(text: str) -> str:
        return quote_plus(encode(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value in _as_text(entries))


def _urlencoded(entries: list[Entry], charset: str) -> tuple[str, bytes]:
    return URLENCODED, query(entries, charset).encode()


def _plain_text(entries: list[Entry], charset: str) -> tuple[str, bytes]:
    return PLAIN_TEXT, b"".join(b"%b=%b\r\n" % (encode(n, charset), encode(v, charset)) for n, v in _as_text(entries))


def _multipart(entries: list[Entry], charset: str) -> tuple[str, bytes]:
    parts = [_part(name, value, charset) for name, value in entries]
    # No content can contain its own digest, so this needs no randomness.
    boundary = "----FormBoundary" + hashlib.sha256(b"".join(parts)).hexdigest()[:32]
    delimiter = f"--{boundary}".encode()
    body = b"".join(b"%b\r\n%b\r\n" % (delimiter, part) for part in parts) + delimiter + b"--\r\n"
    return f"{MULTIPART}; boundary={boundary}", body


def _part(name: str, value: str | Upload, charset: str) -> bytes:
    def quoted(text: str) -> bytes:
        return b'"%b"' % encode(text, charset).replace(b"\n", b"%0A").replace(b"\r", b"%0D").replace(b'"', b"%22")

    head = b"Content-Disposition: form-data; name=" + quoted(_crlf(name))
    if isinstance(value, str):
        return head + b"\r\n\r\n" + encode(_crlf(value), charset)
    head += b"; filename=%b\r\nContent-Type: %b" % (quoted(value.filename), value.content_type.encode())
    return head + b"\r\n\r\n" + value.content


def _as_text(entries: list[Entry]) -> list[tuple[str, str]]:
    return [(_crlf(name), _crlf(value if isinstance(value, str) else value.filename)) for name, value in entries]


def _crlf(text: str) -> str:
    return _NEWLINE.sub("\r\n", text)


ENCODERS: dict[str, Callable[[list[Entry], str], tuple[str, bytes]]] = {
    URLENCODED: _urlencoded,
    MULTIPART: _multipart,
    PLAIN_TEXT: _plain_text,
}
"""Each gives the Content-Type and the body."""
