"""Which encoding a page is in, and text to and from it, by the WHATWG Encoding standard's names."""

import codecs
import re
from functools import cache

import webencodings

UTF_8 = "utf-8"
_UNDECLARED = "windows-1252"
_MARKS = {codecs.BOM_UTF8: UTF_8, codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_NOT_FOR_SENDING = frozenset({"utf-16le", "utf-16be", "replacement"})
# On the web these names mean a vendor's superset of Python's codec.
_ENCODERS = {"shift_jis": "cp932", "euc-kr": "cp949", "big5": "big5hkscs"}
_DECODERS = {**_ENCODERS, "gbk": "gb18030"}
_SPELLINGS = {"shift_jis": "Shift_JIS", "big5": "Big5"}

_DECLARATION = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I | re.A)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.:-]+)""")
_META = re.compile(rb"<!--.*?(?:-->|\Z)|<(script|style|title)\b.*?(?:</\1|\Z)|(?P<meta><meta[\s/][^>]*)", re.I | re.S)
_META_DECLARES = re.compile(r"""http-equiv\s*=\s*["']?content-type|^(?:[^"']|"[^"]*"|'[^']*')*?[\s/]charset""", re.I)
_META_WITHIN = 65_536  # the standard asks for 1,024 bytes, but browsers read on through the head


def named(label: str) -> str | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    return str(encoding.name) if encoding else None


def decode_page(body: bytes, content_type: str, *, is_html: bool = True) -> tuple[str, str]:
    """The text and its encoding, which a byte order mark decides, else the header, else a meta element."""
    for mark, charset in _MARKS.items():
        if body.startswith(mark):
            return _decode(body[len(mark) :], charset), charset
    charset = _declared_in(content_type) or ((_declared_by_markup(body) or _UNDECLARED) if is_html else UTF_8)
    return _decode(body, charset), charset


def for_sending(accept_charset: str, page_charset: str) -> str:
    charset = next(filter(None, map(named, accept_charset.replace(",", " ").split())), page_charset)
    return UTF_8 if charset in _NOT_FOR_SENDING else charset


def encode(text: str, charset: str) -> bytes:
    """What the encoding lacks becomes a numeric character reference."""
    text = without_surrogates(text)
    if charset.startswith("windows-"):
        return codecs.charmap_encode(text, "xmlcharrefreplace", codecs.charmap_build(_windows_table(charset)))[0]
    if charset == "gbk" and "€" in text:  # the web's GBK has a byte for it, and Python's has none
        return b"\x80".join(encode(part, charset) for part in text.split("€"))
    return _codec(_ENCODERS, charset).encode(text, "xmlcharrefreplace")[0]


def spelling(charset: str) -> str:
    """The name as a `_charset_` field reports it."""
    return _SPELLINGS.get(charset) or (
        charset if charset.startswith(("windows", "x-", "mac", "gb1")) else charset.upper()
    )


def without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _decode(body: bytes, charset: str) -> str:
    if charset == "replacement":
        return "\ufffd"
    if charset.startswith("windows-"):
        return codecs.charmap_decode(body, "replace", _windows_table(charset))[0]
    return _codec(_DECODERS, charset).decode(body, "replace")[0]


def _codec(supersets: dict[str, str], charset: str) -> codecs.CodecInfo:
    return codecs.lookup(supersets[charset]) if charset in supersets else webencodings.lookup(charset).codec_info


@cache
def _windows_table(charset: str) -> str:
    """Browsers read the gaps in 0x80 to 0x9F as control characters, so that such bytes are sent back unchanged."""
    decode = _codec({}, charset).decode
    return "".join(decode(bytes([byte]), "ignore")[0] or chr(byte if byte < 0xA0 else 0xFFFE) for byte in range(256))


def _declared_in(text: str) -> str | None:
    found = _DECLARATION.search(text)
    return named(found[1]) if found else None


def _declared_by_markup(body: bytes) -> str | None:
    metas = (found["meta"].decode("latin-1") for found in _META.finditer(body, 0, _META_WITHIN) if found["meta"])
    charset = next(filter(None, (_declared_in(meta) for meta in metas if _META_DECLARES.search(meta))), None)
    if not charset and (xml := _XML_DECLARATION.match(body)):
        charset = named(xml[1].decode())
    # A declaration that could be read as ASCII is not in UTF-16.
    return {"utf-16le": UTF_8, "utf-16be": UTF_8, "x-user-defined": _UNDECLARED}.get(charset or "", charset)
