"""What someone who installs PCMCP gets, which a checkout's own environment would hide."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from pcmcp.extras import REQUIREMENTS

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = {name: it for name, it in SETTINGS["project"]["optional-dependencies"].items() if name not in ("all", "dev")}
PACKAGES = [ROOT / "pcmcp", *ROOT.glob("adapters/pcmcp_*"), *ROOT.glob("servers/pcmcp_*")]
IMPORT = re.compile(r"^ *(?:from (?=[\w.]+ import )|import (?=[\w.]+(?: as \w+)?(?:  #|$)))(\w+)", re.MULTILINE)
MODULES = {  # of the distributions that are named otherwise
    "opentelemetry-exporter-otlp-proto-http": ["opentelemetry"],
    "opentelemetry-sdk": ["opentelemetry"],
    "pyjwt": ["jwt"],
    "pystemmer": ["Stemmer"],
    "python-dotenv": ["dotenv"],
    "python-xlib": ["Xlib"],
    "pywin32": ["pywintypes", "win32api", "win32con", "win32job"],
    "pyyaml": ["yaml"],
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return [path.relative_to(folder.parent).as_posix() for path in paths if not path.name.startswith(".")]


def test_the_wheel_holds_every_file_of_every_package(wheel):
    wanted = {name for package in PACKAGES for name in files_in(package)}
    wanted |= {f"pcmcp/{name}" for name in files_in(ROOT / "manifests")}
    assert {"pcmcp/console/static/index.html", "pcmcp/manifests/vault.yaml"} <= wanted
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def test_what_is_imported_is_what_is_declared(wheel):
    sources = (wheel.read(name).decode() for name in wheel.namelist() if name.endswith(".py"))
    imported = {module for source in sources for module in IMPORT.findall(source)}
    requirements = [*SETTINGS["project"]["dependencies"], *(it for extra in EXTRAS.values() for it in extra)]
    names = (re.match(r"[\w-]+", requirement)[0] for requirement in requirements)
    declared = {module for name in names for module in MODULES.get(name, [name.replace("-", "_")])}
    assert imported - sys.stdlib_module_names - {package.name for package in PACKAGES} == declared


def test_a_missing_extra_is_asked_for_as_it_is_declared():
    assert {name: list(requirements) for name, requirements in REQUIREMENTS.items()} == EXTRAS


def test_nobody_is_sent_to_a_registry_for_pcmcp(wheel):
    texts = {name: wheel.read(name) for name in wheel.namelist()}
    texts |= {page.name: page.read_bytes() for page in ROOT.glob("docs/*.md")}
    assert [name for name, text in texts.items() if re.search(rb"""(install|uvx) ['"]?pcmcp\b""", text)] == []
