"""Runs a command of a Python program."""

from pathlib import Path

from pcmcp_apps.driving.argv import argv_for
from pcmcp_apps.driving.orders import Outcome, Run
from pcmcp_apps.driving.processes import run_to_end
from pcmcp_apps.model import AppError

COMMAND_SECONDS = 90

# The first entry of the path is the working folder, which an agent may be able to write, so it goes before any import.
_START = """\
import sys
program, folder, target = sys.argv[1:4]
sys.path[:1] = [] if folder in sys.path else [folder]
sys.argv[:4] = [program]
import functools, importlib, os, runpy
module, _, function = target.partition(":")
if os.path.isabs(target):
    runpy.run_path(target, run_name="__main__")
elif function:
    sys.exit(functools.reduce(getattr, function.split("."), importlib.import_module(module))())
else:
    runpy.run_module(module, run_name="__main__", alter_sys=True)
"""
_PLAIN_OUTPUT = {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}


async def run_command(order: Run, seconds: float = COMMAND_SECONDS) -> Outcome:
    launch, folder = order.command.launch, order.args.get("cwd")
    if not Path(launch.folder).is_dir():
        raise AppError(f"The app's source is no longer in {launch.folder}. The person can add it again: pcmcp app add")
    if folder and not Path(folder).is_dir():
        raise AppError("`cwd` is not a folder.")
    argv = [order.python, "-c", _START, launch.program, launch.folder, launch.target]
    argv += argv_for(order.command, order.args)
    done = await run_to_end(argv, seconds, stdin=order.args.get("stdin", ""), cwd=folder, env=_PLAIN_OUTPUT | order.env)
    notes = [f"[stderr]\n{done.stderr}"] if done.stderr else []
    if done.cut_short:
        notes.append(f"[stopped, since {done.cut_short}; what it had done by then stays done]")
    elif done.status or not (done.stdout or notes):
        notes.append(f"[exit status {done.status}]")
    text = "\n".join(filter(None, [done.stdout, *notes]))
    return Outcome(text, has_failed=bool(done.status or done.cut_short))
