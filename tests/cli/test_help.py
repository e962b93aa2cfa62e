"""`--help` is quick for as long as it imports nothing that only a running command needs."""

import subprocess
import sys

HEAVY = ("asyncio", "apsw", "cryptography", "httpx2", "mcp", "pcmcp.runtime", "yaml")

# What one command imports stays imported, so the first that is named is at fault.
SCRIPT = """
import contextlib, io, sys
from pcmcp.cli import _MODULES, main

heavy = sys.argv[1:]
for name in sorted(_MODULES, key=lambda name: _MODULES[name] is None):
    with contextlib.redirect_stdout(io.StringIO()):
        main([name, "--help"], standalone_mode=False)
    excused = () if _MODULES[name] else ("yaml",)  # a built-in's command is found by reading its manifest
    print(name, *(module for module in heavy if module in sys.modules and module not in excused))
"""


def test_no_commands_help_imports_anything_heavy():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, *HEAVY], text=True)
    imported = {name: modules for name, *modules in map(str.split, output.splitlines())}
    assert {"init", "serve", "audit", "macros", "chat"} <= set(imported)
    assert next(((name, modules) for name, modules in imported.items() if modules), None) is None
