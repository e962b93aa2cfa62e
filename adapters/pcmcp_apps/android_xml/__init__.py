"""Android layouts and menus, with their strings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element as Node

from pcmcp_apps.android_xml.resources import LINE, Resources, files_of
from pcmcp_apps.android_xml.views import Views
from pcmcp_apps.model import Element, Scan, named
from pcmcp_apps.sources import Sources

JAVA_NAME = re.compile(r"[A-Za-z]\w*(?:\.[A-Za-z]\w*)+", re.ASCII)


def detect(sources: Sources) -> float:
    if not any(
        "schemas.android.com" in sources.text(path) for kind in ("layout", "menu") for path in files_of(sources, kind)
    ):
        return 0.0
    return 0.9 if _manifests(sources) else 0.7


def scan(sources: Sources) -> Scan:
    resources = Resources(sources)
    layouts = resources.documents("layout")
    includers = _includers(layouts)
    elements: list[Element] = []
    unresolved: list[str] = []
    for path, root in (*layouts, *resources.documents("menu")):
        is_menu = root.tag == "menu"  # which code attaches, to screens unknown
        views = Views(resources, root, sources.place(path), () if is_menu else _showing(path.stem, includers))
        elements += views.of_menu() if is_menu else views.of_layout()
        unresolved += views.unresolved
    package = None
    for path in _manifests(sources):
        if (manifest := resources.document(path)) is not None:
            namespace = _setting(sources, path, "namespace") or manifest.get("package")
            elements += _activities(manifest, namespace or "", sources.place(path))
            is_app = any("LAUNCHER" in node.get("name", "") for node in manifest.iter("category"))
            own = _setting(sources, path, "applicationId") or (namespace if is_app or not package else None)
            package = own if own and JAVA_NAME.fullmatch(own) and (is_app or not package) else package
    unresolved += [
        f"{sources.place(path)}: its Compose screens are code, which is not read"
        for path in sources.files(".kt")
        if "@Composable" in sources.text(path)
    ]
    return Scan("android_xml", named(elements), tuple(dict.fromkeys(unresolved)), package=package)


def _manifests(sources: Sources) -> list[Path]:
    """The main source sets' come last, and so decide."""
    found = [path for path in sources.files(".xml") if path.name == "AndroidManifest.xml"]
    return sorted(found, key=lambda path: (path.parent.name == "main", "app" in path.parts[-4:]))


def _setting(sources: Sources, manifest: Path, name: str) -> str | None:
    """From the Gradle script of the manifest's module."""
    folders = [folder for folder in manifest.parents[:3] if folder.is_relative_to(sources.folder)]
    scripts = (sources.text(folder / file) for folder in folders for file in ("build.gradle", "build.gradle.kts"))
    found = re.search(rf"""^\s*{name}\s*[=(]?\s*["']([\w.]+)["']""", next(filter(None, scripts), ""), re.MULTILINE)
    return found[1] if found else None


def _activities(manifest: Node, namespace: str, file: str) -> Iterator[Element]:
    """Those that adb may start."""
    for node in (*manifest.iter("activity"), *manifest.iter("activity-alias")):
        name = node.get("name", "")
        whole = name if "." in name[1:] and name[0] != "." else f"{namespace}.{name.lstrip('.')}"
        is_exported = node.get("exported", str(node.find("intent-filter") is not None).lower()) == "true"
        if is_exported and JAVA_NAME.fullmatch(whole):
            yield Element("route", whole.rpartition(".")[2], source=f"{file}:{node.get(LINE)}", marks={"class": whole})


def _includers(layouts: list[tuple[Path, Node]]) -> dict[str, set[str]]:
    includers = defaultdict(set)
    for path, root in layouts:
        for node in (*root.iter("include"), *root.iter("ViewStub")):
            includers[node.get("layout", "").rpartition("/")[2]].add(path.stem)
    return includers


def _showing(layout: str, includers: dict[str, set[str]]) -> tuple[str, ...]:
    found = [layout]
    for each in found:
        found += sorted(includers.get(each, set()) - set(found))
    return tuple(found)
