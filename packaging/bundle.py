"""Builds the MCPB bundle, and the server.json that would list it in an MCP registry."""

import hashlib
import json
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import click
import jsonschema_rs

from pcmcp.version import __version__

SOURCES = Path(__file__).parent
ROOT = SOURCES.parent
MCPB = ROOT / ".tools/node_modules/.bin/mcpb"


@click.command()
@click.option("--out", type=Path, default=ROOT / "dist", metavar="DIR", help="Default: dist/.")
@click.option("--name", default="com.example/pcmcp", show_default=True, help="A registry name that you own.")
@click.option("--url", help="Where the bundle will be downloaded from. Default: an example address.")
@click.option("--schema", type=click.File("rb"), help="The registry's server.schema.json, to check against.")
def main(out: Path, name: str, url: str | None, schema: Any) -> None:
    """Build pcmcp-VERSION.mcpb and server.json. Nothing is published."""
    if not MCPB.exists():
        raise click.ClickException(f"{MCPB} is missing. Install npm, and run scripts/test --collect-only.")
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    about = {"version": __version__, "description": settings["project"]["description"]}
    out.mkdir(parents=True, exist_ok=True)
    bundle = out.absolute() / f"pcmcp-{__version__}.mcpb"
    with tempfile.TemporaryDirectory() as folder:
        _stage(Path(folder), settings, about)
        _mcpb("validate", Path(folder, "manifest.json"))
        _mcpb("pack", Path(folder), bundle)

    listing: dict[str, Any] = _template("server.json") | {"name": name} | about
    listing["packages"][0] |= {
        "identifier": url or f"https://example.com/{bundle.name}",
        "fileSha256": hashlib.sha256(bundle.read_bytes()).hexdigest(),
    }
    if schema and (faults := list(jsonschema_rs.iter_errors(json.load(schema), listing))):
        raise click.ClickException(f"server.json does not fit the schema: {faults[0].message}")
    (out / "server.json").write_text(json.dumps(listing, indent=2) + "\n")
    click.echo(f"{bundle}\n{out / 'server.json'}")


def _stage(folder: Path, settings: dict[str, Any], about: dict[str, str]) -> None:
    """The sources, laid out as in a wheel. The host installs the dependencies for its own platform."""
    project, wheel = settings["project"], settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    packages = {source: Path(source).name for source in wheel["packages"]}
    for source, target in (packages | wheel["force-include"]).items():
        shutil.copytree(ROOT / source, folder / target, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (ROOT / "LICENSE", SOURCES / "server.py"):
        shutil.copy(file, folder)
    compatibility = {"runtimes": {"python": project["requires-python"]}}
    manifest = _template("manifest.json") | about | {"license": project["license"], "compatibility": compatibility}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2))

    # With no extras, which uv would otherwise resolve at the first start, and at the versions that were tested.
    lines = (line.partition("#")[0].strip() for line in (ROOT / "constraints.txt").read_text().splitlines())
    tables = {
        "build-system": settings["build-system"],
        "project": about | {key: project[key] for key in ("name", "requires-python", "dependencies")},
        "project.scripts": project["scripts"],
        "tool.hatch.build.targets.wheel": {"packages": list(packages.values())},
        "tool.uv": {"constraint-dependencies": list(filter(None, lines))},
    }
    (folder / "pyproject.toml").write_text("\n".join(_table(*table) for table in tables.items()))


def _table(name: str, values: dict[str, Any]) -> str:
    """Text and lists of text are the same in TOML as in JSON."""
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value, indent=4)}\n" for key, value in values.items())


def _template(name: str) -> dict[str, Any]:
    return dict(json.loads((SOURCES / name).read_text("utf-8")))


def _mcpb(*words: str | Path) -> None:
    done = subprocess.run([MCPB.with_name("node"), MCPB, *words], capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"mcpb {words[0]} failed:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    main(prog_name="scripts/bundle")
