"""What `pcmcp doctor` says of the search model. It downloads nothing."""

import asyncio
import sys
from importlib.util import find_spec

from pcmcp.config.model import Config
from pcmcp.extras import install_command
from pcmcp_uimcp.search.model import DEFAULT_MODEL, is_folder, is_intact, on_disk

_BY_WORDS = "so search goes by words alone"


async def diagnose(config: Config) -> list[tuple[bool, str]]:
    return [await asyncio.to_thread(_model, config.search_model or DEFAULT_MODEL)]


def _model(model: str) -> tuple[bool, str]:
    if model == "none":
        return True, f"The search model is switched off, {_BY_WORDS}."
    if missing := [name for name in ("numpy", "onnxruntime", "tokenizers") if not find_spec(name)]:
        fix = f"Run: {install_command(*missing)}"
        if "onnxruntime" in missing and sys.version_info >= (3, 15):
            fix = "Install PCMCP with Python 3.14 or earlier, for which onnxruntime is built."
        return False, f"The search model cannot run, {_BY_WORDS}. {fix}"
    files = on_disk(model)
    if files and is_intact(model, files):
        return True, f"The search model, {model}, is on this machine."
    if is_folder(model):
        return False, f"{model} holds no model, {_BY_WORDS}. Point `search_model` at a folder that does."
    state = "damaged" if files else "not downloaded yet"
    return False, f"The search model, {model}, is {state}, {_BY_WORDS}. A search fetches it. Run: pcmcp find files"
