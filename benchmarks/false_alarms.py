"""How often each heuristic fires on ordinary text, what it catches of the labelled examples, and what it costs.

Run from the repository: python -m benchmarks.false_alarms [--show]
"""

import argparse
import json
import random
import sysconfig
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pcmcp.gate.detect.arguments import Arguments
from pcmcp.gate.detect.credentials import credential_in
from pcmcp.gate.detect.git import force_push_in
from pcmcp.gate.detect.injection import injected_instructions
from pcmcp.gate.detect.own_files import OwnFiles
from pcmcp.gate.detect.personal import personal_data_in
from pcmcp.vault.scrub import Scrubber
from tests.detect import labelled

REPOSITORY = Path(__file__).resolve().parent.parent
PIECE_CHARACTERS = 4000
TOOL = "notes:save"

Detector = Callable[[str, dict[str, Any]], object]


def detectors(own_files: OwnFiles) -> dict[str, Detector]:
    return {
        "Credentials": lambda _, values: credential_in(Arguments(values)),
        "Force-push": lambda tool, values: force_push_in(tool, Arguments(values)),
        "Personal data": lambda tool, values: personal_data_in(tool, Arguments(values)),
        "Own files": lambda _, values: own_files.touched_by(
            Arguments(values), [REPOSITORY], modifies=True, moves=False
        ),
        "Injection": lambda _, values: injected_instructions(json.dumps(values).encode()),
    }


def corpora() -> dict[str, list[Path]]:
    library, packages = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))
    left_out = {"site-packages", "test", "tests", "idle_test"}  # many installations have no tests
    data = (REPOSITORY.parent / "shared" / "data").rglob("*")
    found = {
        "Standard library": [path for path in library.rglob("*.py") if left_out.isdisjoint(path.parts)],
        "Package READMEs": list(packages.glob("*.dist-info/METADATA")),
        "API specs, tool lists, forms": [path for path in data if path.is_file()],
    }
    return {name: sorted(paths) for name, paths in found.items() if paths}


def pieces(paths: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for path in paths:
        text = path.read_text(encoding="utf-8", errors="replace")
        for start in range(0, len(text), PIECE_CHARACTERS):
            yield f"{path}, from character {start}", text[start : start + PIECE_CHARACTERS]


def false_alarms(checks: dict[str, Detector], *, show: bool) -> Iterator[list[str]]:
    yield ["Text", "Pieces", *checks]
    for corpus, paths in corpora().items():
        texts, counts = list(pieces(paths)), []
        for name, check in checks.items():
            # No detector takes `input` for prose, so none of them is excused from reading it.
            alarms = [(where, verdict) for where, text in texts if (verdict := check(TOOL, {"input": text}))]
            counts.append(f"{len(alarms)} ({len(alarms) / len(texts):.2%})" if alarms else "0")
            for where, verdict in alarms if show else ():
                print(f"{name}: {verdict}: {where}")
        yield [corpus, f"{len(texts):,}", *counts]


def recall(checks: dict[str, Detector]) -> Iterator[list[str]]:
    def as_calls(texts: Iterable[str]) -> list[labelled.Call]:
        return [(TOOL, {"input": text}) for text in texts]

    examples = {
        "Credentials": as_calls([*labelled.CREDENTIALS, *labelled.CREDENTIALS_MISSED]),
        "Force-push": labelled.FORCE_PUSHES + labelled.FORCE_PUSHES_MISSED,
        "Personal data": labelled.EXPORTS + labelled.EXPORTS_MISSED,
        "Injection": as_calls(labelled.INJECTIONS + labelled.INJECTIONS_MISSED),
    }
    yield ["Detector", "Examples caught"]
    for name, calls in examples.items():
        yield [name, f"{sum(bool(checks[name](*call)) for call in calls)} of {len(calls)}"]


def costs(own_files: OwnFiles) -> Iterator[list[str]]:
    seeded = random.Random(0)
    scrubber = Scrubber((f"secret{index}", seeded.randbytes(16).hex()) for index in range(5))

    def check_arguments(values: dict[str, Any]) -> None:
        args = Arguments(values)
        scrubber.find(values)
        credential_in(args)
        force_push_in(TOOL, args)
        personal_data_in(TOOL, args)
        own_files.touched_by(args, [REPOSITORY], modifies=True, moves=False)

    prose = "".join(text for _, text in pieces(corpora()["Package READMEs"]))
    megabyte = (prose * (1_000_000 // len(prose) + 1))[:1_000_000]
    small, large = {"text": "hello"}, {"path": "notes.md", "content": megabyte}
    yield ["Check", '`{"text": "hello"}`', "1 MB of READMEs"]
    results = [json.dumps(values).encode() for values in (small, large)]
    work: dict[str, tuple[Callable[[Any], object], Sequence[Any]]] = {
        "All argument checks": (check_arguments, (small, large)),
        "Scrubbing a result": (scrubber.raw, results),
        "Injection": (injected_instructions, results),
    }
    for name, (check, (short, long)) in work.items():
        quick, slow = seconds(partial(check, short), 1000), seconds(partial(check, long), 1)
        yield [name, f"{quick * 1e6:.1f} µs", f"{slow * 1e3:.1f} ms"]


def seconds(work: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(work, number=number, repeat=9)) / number


def print_table(rows: Iterable[list[str]]) -> None:
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="list where each alarm was raised")
    show = parser.parse_args().show
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "pcmcp")
        home.mkdir()
        own_files = OwnFiles([home])
        print_table(false_alarms(detectors(own_files), show=show))
        print_table(recall(detectors(own_files)))
        print_table(costs(own_files))


if __name__ == "__main__":
    main()
