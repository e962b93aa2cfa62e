"""Reads tool calls out of a model's text, in whichever dialect, and never guesses one. No I/O.

parser = Parser(tools)
for chunk in stream:
    for event in parser.feed(chunk): ...
for event in parser.close(): ...
"""

from pcmcp.lenient.coercers import Coercer, Coercers, EarlierResult, aliases, ids_from_results, nest
from pcmcp.lenient.events import (
    Call,
    Content,
    Event,
    InventedResult,
    Problem,
    ProtocolError,
    Reasoning,
    UnparsedSyntax,
    feedback,
)
from pcmcp.lenient.parser import Parser, Reply, parse
from pcmcp.lenient.prompting import describe_tools, hint, render_result
from pcmcp.lenient.rendering import render_call

__all__ = [
    "Call",
    "Coercer",
    "Coercers",
    "Content",
    "EarlierResult",
    "Event",
    "InventedResult",
    "Parser",
    "Problem",
    "ProtocolError",
    "Reasoning",
    "Reply",
    "UnparsedSyntax",
    "aliases",
    "describe_tools",
    "feedback",
    "hint",
    "ids_from_results",
    "nest",
    "parse",
    "render_call",
    "render_result",
]
