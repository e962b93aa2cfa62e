"""Counts tokens with the real o200k tokenizer, from the npm package that ships its vocabulary."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = "js-tiktoken@1.0.21"
_FOLDER = Path(__file__).resolve().parents[1] / ".tools" / "o200k"
_SCRIPT = """
const tokenizer = require("js-tiktoken").getEncoding("o200k_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => tokenizer.encode(text, [], []).length)));
"""


def count_tokens(texts: Iterable[str]) -> list[int]:
    """Installs the tokenizer at first use. Each call starts Node, so pass many texts at once."""
    if not (_FOLDER / "node_modules" / "js-tiktoken").exists():
        _FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", _FOLDER, _PACKAGE], check=True)
    request = json.dumps(list(texts)).encode()
    counts: list[int] = json.loads(subprocess.check_output(["node", "-e", _SCRIPT], input=request, cwd=_FOLDER))
    return counts
