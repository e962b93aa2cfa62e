"""The lenient parser: that its time is linear, its speed on prose, and its accuracy and speed beside two peers.

python -m benchmarks.parser
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pcmcp.lenient import parse, render_call

ROOT = Path(__file__).resolve().parents[1]
TOOLS = json.loads((ROOT / "tests/lenient/tools.json").read_bytes())
PEERS = ("toolpatch==0.5.0", "agent-tool-parser==0.1.3")
MOST_GROWTH, LEAST_PROSE_SPEED = 12, 50

_CODE = 'for row in rows:\n    if row["size"] < limit and not seen[row.id]:\n        print(f"<b>{row}</b>\\n")\n'
_PLAIN = (
    "The deployment finished at noon, and the first requests were served a minute later. Nothing failed, though "
    "the cache (which had been emptied) took a while to fill. Here is what to watch for: latency, and the queue.\n\n"
)
_MARKDOWN = (
    f"## Next steps\n\n{_PLAIN}- Set `max_age` in **the proxy's** file; see [the notes](notes.md).\n"
    f"- Keep the load < 80%, then restart.\n\n{_PLAIN}```sh\nsystemctl restart proxy\n```\n\n"
)
_WITH_CODE = f"{_PLAIN}```python\n{_CODE * 4}```\n\n"
# Each makes the parser look ahead, or start on a call, and then think better of it.
_AWKWARD = (
    *("<tool_call>", "<function=", "`<think>", '\n{"name": ', "\n[a(", "<tool_response> a\n"),
    *("read_file ", "{", "<tool:a ", ":{}"),
)


def seconds(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's least processor time, over interleaved rounds."""
    least = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            least[index] = min(least[index], time.process_time() - start)
    return least


def repeated(text: str, length: int) -> str:
    return (text * (length // len(text) + 1))[:length]


def parsing(text: str, size: int) -> Callable[[], object]:
    chunks = [text[at : at + size] for at in range(0, len(text), size)]
    return lambda: parse(chunks, TOOLS)


def growth() -> float:
    print("One argument, in 4-character chunks   100 KB     1 MB  ratio")
    ratios = []
    for dialect in ("hermes", "qwen_xml", "glm", "pythonic", "gemma4"):
        texts = [
            render_call("write_file", {"path": "a", "content": repeated(_CODE, n)}, dialect) for n in (10**5, 10**6)
        ]
        assert len(parse(texts[1], TOOLS).calls[0].arguments["content"]) == 10**6
        small, large = seconds(*(parsing(text, 4) for text in texts))
        ratios.append(large / small)
        print(f"  {dialect:32} {small * 1e3:6.0f} ms {large * 1e3:5.0f} ms {large / small:6.1f}")
    print("Awkward text, repeated, in one chunk   20 KB   200 KB  ratio")
    for text in _AWKWARD:
        small, large = seconds(*(parsing(repeated(text, n), n) for n in (20_000, 200_000)), rounds=2)
        print(f"  {text!r:32} {small * 1e3:6.0f} ms {large * 1e3:5.0f} ms {large / small:6.1f}")
    return max(ratios)


def prose_speed() -> float:
    print("Prose, in 64 KB chunks")
    texts = {"plain": _PLAIN, "dense Markdown": _MARKDOWN, "mostly code": _WITH_CODE}
    speeds = [4 / took for took in seconds(*(parsing(repeated(text, 4 * 10**6), 2**16) for text in texts.values()))]
    print("  " + ", ".join(f"{kind} {speed:.0f} MB/s" for kind, speed in zip(texts, speeds, strict=True)))
    return speeds[0]


def contest() -> None:
    """In the peers' own environment. The parser needs only the standard library, so it runs there too."""
    folder = ROOT / ".tools" / "parser-peers"
    python = folder / "bin" / "python"
    if not any(folder.glob("lib/*/site-packages/toolpatch")):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    sys.stdout.flush()
    subprocess.run([python, "-m", "benchmarks.parser_peers"], cwd=ROOT, check=True)


def main() -> None:
    ratio, speed = growth(), prose_speed()
    contest()
    print(f"Growth {ratio:.1f} (at most {MOST_GROWTH}); plain prose {speed:.0f} MB/s (at least {LEAST_PROSE_SPEED})")
    sys.exit(ratio > MOST_GROWTH or speed < LEAST_PROSE_SPEED)


if __name__ == "__main__":
    main()
