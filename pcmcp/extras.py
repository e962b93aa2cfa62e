"""What to tell someone who lacks an extra."""

import sys
from typing import Literal

Extra = Literal["apps", "browser", "otel", "postgres"]

# As in pyproject.toml. They are named outright because that works from any folder, however PCMCP was installed.
REQUIREMENTS: dict[Extra, tuple[str, ...]] = {
    "apps": ("tree-sitter>=0.25", "tree-sitter-javascript>=0.25", "tree-sitter-typescript>=0.23"),
    "browser": ("playwright>=1.66",),
    "otel": ("opentelemetry-exporter-otlp-proto-http>=1.30", "opentelemetry-sdk>=1.30"),
    "postgres": ("greenlet>=3", "psycopg[binary]>=3.3"),
}


def needs_extra(feature: str, extra: Extra) -> str:
    return f"{feature} needs the `{extra}` extra. Run: {install_command(*REQUIREMENTS[extra])}"


def install_command(*requirements: str) -> str:
    """For this environment, which is seldom the one that a bare `pip` would change."""
    from importlib.util import find_spec

    # Double quotes are the ones that cmd.exe and POSIX shells both take.
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return " ".join([installer, *(f'"{requirement}"' for requirement in requirements)])
