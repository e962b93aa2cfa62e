"""An Android project's XML, and the strings that it refers to."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element as Node
from xml.etree.ElementTree import TreeBuilder
from xml.parsers import expat

from pcmcp_apps.model import AppError
from pcmcp_apps.sources import Sources

LINE = "line"

_PLATFORM_STRINGS = {
    "ok": "OK",
    "yes": "OK",
    "cancel": "Cancel",
    "no": "Cancel",
    "search_go": "Search",
    "copy": "Copy",
    "cut": "Cut",
    "paste": "Paste",
    "selectAll": "Select all",
}
_PIECE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)|\"", re.DOTALL)
_PLACEHOLDER = re.compile(r"%%|%(?:(\d)\$)?[,.\d]*[sdf]")
_MAX_ALIASES = 10


def parsed(data: bytes | str) -> Node:
    """Attributes lose their prefixes, and design-time ones are dropped. Each node has its `LINE`."""
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        kept = {name.rpartition(":")[2]: value for name, value in attributes.items() if not name.startswith("tools:")}
        builder.start(tag, kept | {LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data, True)  # expat bounds the growth of entities, and fetches none
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise AppError(f"it does not parse ({error})") from None
    return builder.close()


class Resources:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._values: dict[str, Node] = {}
        for _, root in self.documents("values", only_default=True):
            for node in root:
                kind = node.get("type") if node.tag == "item" else node.tag.removeprefix("string-")
                self._values.setdefault(f"@{kind}/{node.get('name')}", node)

    def documents(self, kind: str, *, only_default: bool = False) -> list[tuple[Path, Node]]:
        """Those for no special configuration come first, and of them the main source set's."""
        paths = [path for path in files_of(self._sources, kind) if not only_default or _is_default(path, kind)]
        paths.sort(key=lambda path: (path.parent.name != kind, "main" not in path.parts))
        return [(path, root) for path in paths if (root := self.document(path)) is not None]

    def document(self, path: Path) -> Node | None:
        try:
            return parsed(re.sub(r"^\s*<\?xml[^>]*\?>", "", self._sources.text(path)))
        except AppError as error:
            if self._sources.data(path) is not None:
                self._sources.warn(path, f"skipped: {error}")
            return None

    def text(self, value: str) -> str | None:
        """As a device shows it, with a hole for each format argument. None if it is not in the source."""
        for _ in range(_MAX_ALIASES):
            value = re.sub(r"^@\{(@string/\w+)\}$", r"\1", value.strip())
            if value == "@null":
                return ""
            if not value.startswith(("@", "?")):
                return _shown(value)
            if value.startswith("@android:string/"):
                return _PLATFORM_STRINGS.get(value.rpartition("/")[2])
            if value not in self._values:
                break
            value = "".join(self._values[value].itertext())
        return None

    def texts(self, reference: str) -> tuple[str, ...]:
        """An array's items, if all are known."""
        items = [self.text("".join(item.itertext())) for item in self._values.get(reference, ())]
        return tuple(filter(None, items)) if all(items) else ()

    def styled(self, node: Node, attribute: str) -> str | None:
        """An attribute of a view, or else of its style."""
        value, style = node.get(attribute), node.get("style", "")
        for _ in range(_MAX_ALIASES):
            if value is not None or style not in self._values:
                break
            items = self._values[style]
            value = next((item.text for item in items if item.get("name", "").rpartition(":")[2] == attribute), None)
            style = f"@style/{items.get('parent', items.get('name', '').rpartition('.')[0]).removeprefix('@style/')}"
        return value


def files_of(sources: Sources, kind: str) -> list[Path]:
    return [path for path in sources.files(".xml") if path.parent.name.partition("-")[0] == kind]


def _is_default(path: Path, kind: str) -> bool:
    return path.parent.name in (kind, f"{kind}-en")


def _shown(raw: str) -> str:
    def piece(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else " " if match[2] in ("n", "t") else match[2] or ""

    def filled(match: re.Match[str]) -> str:
        return "%" if match[0] == "%%" else f"{{text{match[1] or ''}}}"

    text = _PIECE.sub(piece, raw).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return " ".join(_PLACEHOLDER.sub(filled, text).split())
