"""The other gateways, in an environment of their own."""

import subprocess
import sys
from pathlib import Path

VERSIONS = {"fastmcp": "4.2.10", "mcp-compressor": "0.38.2"}
ENVIRONMENT = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "FASTMCP_LOG_LEVEL": "ERROR"}

_FOLDER = Path(__file__).resolve().parents[1] / ".tools" / "peers"


def peer_python() -> Path:
    """Installs them at first use."""
    python = _FOLDER / "bin" / "python"
    if not (_FOLDER / "bin" / "mcp-compressor").exists():
        subprocess.run([sys.executable, "-m", "venv", _FOLDER], check=True)
        pins = [f"{name}=={version}" for name, version in VERSIONS.items()]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *pins], check=True)
    return python
