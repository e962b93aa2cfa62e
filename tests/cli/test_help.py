"""`--help` is quick for as long as it imports nothing that only a running command needs."""

import json
import subprocess
import sys

HEAVY = ("asyncio", "apsw", "cryptography", "httpx2", "mcp", "pcmcp.runtime", "yaml")
STILL_EAGER = ("find", "optimize", "web", "app", "store", "macros", "chat", "bridge")

# What one command imports stays imported, so the first that is named is at fault.
SCRIPT = """
import contextlib, io, json, sys
from pcmcp.cli import _MODULES, main

heavy, exempt = json.loads(sys.argv[1])
for name in (name for name in _MODULES if name not in exempt):
    with contextlib.redirect_stdout(io.StringIO()):
        main([name, "--help"], standalone_mode=False)
    print(name, *(module for module in heavy if module in sys.modules))
"""


def test_no_commands_help_imports_anything_heavy():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, json.dumps([HEAVY, STILL_EAGER])], text=True)
    imported = {name: modules for name, *modules in map(str.split, output.splitlines())}
    assert {"init", "serve", "audit"} <= set(imported)
    assert next(((name, modules) for name, modules in imported.items() if modules), None) is None
