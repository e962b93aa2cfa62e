"""Chooses the adapter for a folder."""

from pathlib import Path
from typing import Protocol

from msgspec import structs

from pcmcp_apps import android_xml, cli_argparse, web_react
from pcmcp_apps.model import AppError, Framework, Scan
from pcmcp_apps.sources import Sources

MAX_ELEMENTS = 5000
_SHOWN_CAUSES = 5


class Adapter(Protocol):
    def detect(self, sources: Sources) -> float: ...
    def scan(self, sources: Sources) -> Scan: ...


ADAPTERS: dict[Framework, Adapter] = {"web_react": web_react, "cli_argparse": cli_argparse, "android_xml": android_xml}


def scan(path: Path, framework: Framework | None = None) -> Scan:
    """By the most confident adapter, unless one is named."""
    sources = Sources(path)
    if framework is None:
        confidences = {name: adapter.detect(sources) for name, adapter in ADAPTERS.items()}
        framework = max(confidences, key=confidences.__getitem__)
        if not confidences[framework]:
            raise _nothing(
                f"{path} is in no known framework. PCMCP reads React (JSX or TSX), Python with argparse, click or "
                "typer, and Android layouts and menus.",
                sources.warnings,
            )
    found = ADAPTERS[framework].scan(sources)
    if not found.elements:
        raise _nothing(f"{framework} found nothing to call in {path}.", [*sources.warnings, *found.unresolved])
    if len(found.elements) > MAX_ELEMENTS:
        raise AppError(f"{path} has over {MAX_ELEMENTS:,} elements. Give the folder of one part of it.")
    return structs.replace(found, warnings=tuple(sources.warnings))


def _nothing(message: str, causes: list[str]) -> AppError:
    return AppError("\n".join([message, *causes[:_SHOWN_CAUSES]]))
