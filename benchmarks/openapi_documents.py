"""The real documents that the OpenAPI benchmarks read. They are kept beside the repository, not in it."""

import asyncio
import sys
from pathlib import Path

from pcmcp_autoweb.openapi.loading import load_api, parse_document
from pcmcp_autoweb.openapi.model import Api

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "openapi"


def documents() -> list[Path]:
    found = sorted(path for path in FOLDER.glob("*") if path.suffix in (".json", ".yaml"))
    return found or sys.exit(f"There are no documents in {FOLDER}. docs/openapi.md says where each comes from.")


async def fetch_nothing(url: str) -> bytes:
    raise AssertionError(f"No document here has an external reference, yet {url} was asked for.")


def load(path: Path) -> Api:
    document = parse_document(path.read_bytes())
    assert document is not None
    return asyncio.run(load_api(document, path.as_uri(), fetch_nothing))
