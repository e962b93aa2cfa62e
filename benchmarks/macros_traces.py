"""Seeded traces: noise, with routines planted in it. The routines are the answer key."""

import random
from dataclasses import dataclass, field

import msgspec
from pcmcp_automcp.inference.miner import Miner
from pcmcp_automcp.records import Batch, Survey, Trace


@dataclass(frozen=True)
class Setting:
    tools: int = 30
    noise: int = 400
    routines: int = 4
    rounds: tuple[int, int] = (3, 8)
    longest: int = 8
    shared: bool = True
    """Whether the routines use the tools that the noise does."""
    flow: bool = True
    """Whether each step takes a value from an earlier one."""
    alike: bool = False
    """Whether a routine's arguments are as random as the noise's, so that only its order tells of it."""
    strays: float = 0.15
    """The chance of an unrelated read between two steps."""
    skew: float = 0
    """The exponent of the Zipf law by which noise picks its tools."""
    values: int = 1000
    """How many different values noise uses, and so how often two of them agree by luck."""
    bare: bool = False
    """Whether noise has no arguments, and always the same answer."""
    phases: int = 1
    """Noise goes through this many parts of its tools, one after another."""


@dataclass
class World:
    traces: list[Trace] = field(default_factory=list)
    planted: set[tuple[str, ...]] = field(default_factory=set)


def world(seed: int, setting: Setting) -> World:
    rng, made = random.Random(seed), World()
    tools = [f"s:tool_{number}" for number in range(setting.tools)]
    reads = {*tools[::2], "s:look"}

    def call(tool: str, arguments: dict, result: dict, ok: bool = True) -> Trace:
        answer = {"content": [{"type": "text", "text": msgspec.json.encode(result).decode()}]}
        raw = (msgspec.Raw(msgspec.json.encode(value)) for value in (arguments, answer))
        return Trace(0, tool, "read" if tool in reads else "write", ok, *raw)

    def noise(among: list[str]) -> Trace:
        (tool,) = rng.choices(among, [1 / rank**setting.skew for rank in range(1, len(among) + 1)])
        if setting.bare:
            return call(tool, {}, {})
        arguments = {"item": f"item{rng.randrange(setting.values)}", "project": "acme"}
        return call(tool, arguments, {"id": rng.randrange(setting.values)}, ok=rng.random() > 0.03)

    def round_of(routine: tuple[str, ...]) -> list[Trace]:
        title, number = f"t{rng.getrandbits(32):x}", rng.randrange(10**6)
        calls = [call(routine[0], {"title": title, "project": "acme"}, {"created": {"number": number}})]
        for at, tool in enumerate(routine[1:]):
            if rng.random() < setting.strays:
                calls.append(noise(sorted(reads - set(routine))))
            taken = [{"number": number}, {"text": f"Done with {title}."}, {"title": title}][at % 3]
            calls.append(call(tool, (taken if setting.flow else {"mode": at}) | {"project": "acme"}, {"ok": True}))
        return calls

    def disguised(calls: list[Trace]) -> list[Trace]:
        return [msgspec.structs.replace(noise([trace.tool]), ok=trace.ok) for trace in calls]

    size = len(tools) // setting.phases
    parts = (at * setting.phases // setting.noise for at in range(setting.noise))
    pieces = [[noise(tools[part * size : (part + 1) * size])] for part in parts]
    for number in range(setting.routines):
        own = tools if setting.shared else [f"r{number}:step_{at}" for at in range(8)]
        made.planted.add(routine := tuple(rng.sample(own, rng.randint(2, setting.longest))))
        for _ in range(rng.randint(*setting.rounds)):
            at, calls = rng.randint(0, len(pieces)), round_of(routine)
            pieces.insert(at, disguised(calls) if setting.alike else calls)
    made.traces = [trace for piece in pieces for trace in piece]
    for at, trace in enumerate(made.traces):
        trace.at = at
    return made


def searched(traces: list[Trace], last: Survey) -> tuple[set[tuple[str, ...]], Survey]:
    """By a miner that has only just started, as a command's does."""
    miner = Miner()
    miner.add("batch", Batch("local", "session", traces))
    findings, survey = miner.search({}, last)
    return {tuple(finding.macro.tools) for finding in findings}, survey


def proposed(traces: list[Trace]) -> set[tuple[str, ...]]:
    return searched(traces, Survey())[0]


def score(setting: Setting, seeds: range) -> tuple[int, int, int]:
    """How many proposals were exactly a planted routine, how many were made, and how many routines were planted."""
    right = made = planted = 0
    for seed in seeds:
        example = world(seed, setting)
        found = proposed(example.traces)
        right, made, planted = right + len(found & example.planted), made + len(found), planted + len(example.planted)
    return right, made, planted


PLANTED = {
    "30 tools, 400 calls of noise": Setting(),
    "10 tools": Setting(tools=10, routines=2),
    "100 tools, a few used most": Setting(tools=100, skew=1),
    "3,000 calls of noise": Setting(noise=3000),
    "Noise in 5 phases": Setting(phases=5),
    "Noise with only 10 values": Setting(values=10),
    "No noise between rounds": Setting(noise=0),
    "No data flow, tools of their own": Setting(flow=False, shared=False),
    "No data flow, the noise's tools": Setting(flow=False),
    "The noise's tools, and its random arguments": Setting(alike=True, longest=5),  # a parameter to a step
}
PURE_NOISE = {
    "2 tools with no arguments, 60 calls": Setting(tools=2, noise=60, routines=0, bare=True),
    "3 tools with no arguments, 30 calls": Setting(tools=3, noise=30, routines=0, bare=True),
    "5 tools, 40 calls": Setting(tools=5, noise=40, routines=0, values=10),
    "8 tools, 300 calls": Setting(tools=8, noise=300, routines=0, values=20),
    "30 tools, 1,000 calls": Setting(noise=1000, routines=0),
    "100 tools, a few used most, 1,000 calls": Setting(tools=100, noise=1000, routines=0, skew=1),
    "30 tools in 5 phases": Setting(noise=1000, routines=0, phases=5),
}
