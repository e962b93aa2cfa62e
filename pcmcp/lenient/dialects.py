# ruff: noqa: RUF001  (the wide bars are what the models write)
"""The dialects, as data. A new one of a known family is one more entry in `DIALECTS`."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Pair(NamedTuple):
    opener: str = ""
    closer: str = ""


def _tag(name: str) -> Pair:
    return Pair(f"<{name}>", f"</{name}>")


UNMARKED = Pair()
_KEY, _VALUE = _tag("arg_key"), _tag("arg_value")


@dataclass(frozen=True)
class Envelope:
    """A JSON object that holds the name and the arguments, or a list of such."""

    listed: bool = False
    name_key: str | None = "name"
    """None where the name is itself the only key."""
    arguments_key: str = "arguments"


@dataclass(frozen=True)
class Headed:
    """A head that holds the name, then the arguments as one object."""

    head: tuple[str, ...]
    """Fixed words and markers, `NAME` and `ID`."""
    name_form: str = "{}"
    fenced: bool = False
    quote: str = ""
    """The token round a raw string, where that takes the place of JSON's quotes."""


@dataclass(frozen=True)
class Tagged:
    """A tag for each argument, round its raw value. Names are attributes of the tags."""

    argument: Pair
    call_attributes: str = ' name="{name}"'
    argument_attributes: str = ' name="{key}"'
    tag_end: str = ">"
    padded: bool = False
    """Whether the template adds a newline on each side of a value."""
    cdata: bool = False


@dataclass(frozen=True)
class Paired:
    """The bare name, then a tag for each key and another for its raw value."""

    key: Pair = _KEY
    value: Pair = _VALUE
    after_name: str = ""


@dataclass(frozen=True)
class Nested:
    """Tags named for the arguments, to any depth, each after the same token."""

    token: str


@dataclass(frozen=True)
class Pythonic:
    """Python calls with keyword arguments, in a list or one to a line."""

    listed: bool = True


Family = Envelope | Headed | Tagged | Paired | Nested | Pythonic

NAME, ID = "{name}", "{id}"

_RESPONSE = Pair("<tool_response>", "</tool_response>")
_RESULTS = Pair("<function_results>", "</function_results>")
_MISTRAL_RESULTS = Pair("[TOOL_RESULTS]", "[/TOOL_RESULTS]")
_DEEPSEEK_RESULTS = Pair("<｜tool▁outputs▁begin｜>", "<｜tool▁outputs▁end｜>")
_COMMAND_RESULTS = Pair("<|START_TOOL_RESULT|>", "<|END_TOOL_RESULT|>")
_NEMOTRON_RESULTS = Pair("<TOOL_RESPONSE>", "</TOOL_RESPONSE>")
GEMMA_RESULTS = Pair("<|tool_response>", "<tool_response|>")
_FUNCTIONGEMMA_RESULTS = Pair("<start_function_response>", "<end_function_response>")


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    family: Family
    call: Pair = UNMARKED
    """Round each call, or round the list where the family has one."""
    wrapper: Pair = UNMARKED
    """Round a run of calls. Models often leave it out."""
    result: Pair = _RESPONSE


def _open_tag(name: str) -> Pair:
    """A tag whose attributes are still to come."""
    return Pair(f"<{name}", f"</{name}>")


def _invoke(name: str, wrapper: str, prefix: str = "", attributes: str = ' name="{key}"') -> Dialect:
    family = Tagged(_open_tag(f"{prefix}parameter"), argument_attributes=attributes)
    return Dialect(name, family, _open_tag(f"{prefix}invoke"), _tag(wrapper), _RESULTS)


def _function(name: str, wrapper: str, *, padded: bool) -> Dialect:
    family = Tagged(_open_tag("parameter"), "{name}", "={key}", padded=padded)
    return Dialect(name, family, _FUNCTION, _tag(wrapper))


def _kimi_tag(name: str, end: str = "") -> Pair:
    return Pair(f"<|open|>{name}{end}", f"<|close|>{name}<|sep|>")


def _deepseek(name: str, family: Headed) -> Dialect:
    call = Pair("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>")
    return Dialect(name, family, call, Pair("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"), _DEEPSEEK_RESULTS)


_FUNCTION = Pair("<function=", "</function>")
_MISTRAL = Pair("[TOOL_CALLS]")
_MINIMAX = "]<]minimax[>["
_LIST = Envelope(listed=True)
_LLAMA = Envelope(arguments_key="parameters")

BARE_JSON = Dialect("bare_json", _LLAMA)
BARE_PYTHON = Dialect("pythonic", Pythonic())
HERMES = Dialect("hermes", Envelope(), _tag("tool_call"))
# Its header has a grammar of its own, in harmony.py. The head here is the form that is written.
HARMONY = Dialect(
    "harmony",
    Headed(("commentary to=", NAME, " <|constrain|>json", "<|message|>"), "functions.{}"),
    Pair("<|channel|>", "<|call|>"),
)

# Where several share an opener they are tried in this order. The first of a name is the one that is written.
DIALECTS = (
    HERMES,
    replace(HERMES, call=_tag("function_call")),
    Dialect(
        "kimi_k2",
        Headed((NAME, "<|tool_call_argument_begin|>"), "functions.{}:0"),
        Pair("<|tool_call_begin|>", "<|tool_call_end|>"),
        Pair("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
    ),
    _deepseek("deepseek_v3", Headed(("function", "<｜tool▁sep｜>", NAME), fenced=True)),
    _deepseek("deepseek_v31", Headed((NAME, "<｜tool▁sep｜>"))),
    Dialect("mistral_array", _LIST, _MISTRAL, result=_MISTRAL_RESULTS),
    Dialect("mistral_args", Headed((NAME, "[ARGS]")), _MISTRAL, result=_MISTRAL_RESULTS),
    Dialect("mistral_args", Headed((NAME, "[CALL_ID]", ID, "[ARGS]")), _MISTRAL, result=_MISTRAL_RESULTS),
    BARE_JSON,
    Dialect("python_tag", _LLAMA, Pair("<|python_tag|>")),
    HARMONY,
    Dialect(
        "command_r",
        Envelope(listed=True, name_key="tool_name", arguments_key="parameters"),
        Pair("<|START_ACTION|>", "<|END_ACTION|>"),
        result=_COMMAND_RESULTS,
    ),
    Dialect("granite", _LIST, Pair("<|tool_call|>")),
    Dialect("granite", _LIST, _tag("tool_call")),
    Dialect("nemotron", _LIST, _tag("TOOLCALL"), result=_NEMOTRON_RESULTS),
    Dialect("phi_functools", _LIST, Pair("functools")),
    Dialect("internlm", _LLAMA, Pair("<|plugin|>", "<|action_end|>"), Pair("<|action_start|>")),
    Dialect("apertus", Envelope(listed=True, name_key=None), Pair("<|tools_prefix|>", "<|tools_suffix|>")),
    _function("qwen_xml", "tool_call", padded=True),
    _function("seed_xml", "seed:tool_call", padded=False),
    Dialect("function_tag", Headed((NAME, ">")), _FUNCTION),
    _invoke("invoke_xml", "function_calls"),
    _invoke("minimax_m2", "minimax:tool_call"),
    Dialect(
        "minimax_m3",
        Nested(_MINIMAX),
        Pair(f"{_MINIMAX}<invoke", f"{_MINIMAX}</invoke>"),
        Pair(f"{_MINIMAX}<tool_call>", f"{_MINIMAX}</tool_call>"),
    ),
    *(
        _invoke("dsml", f"{prefix}{wrapper}", prefix, ' name="{key}" string="{is_string}"')
        for prefix in (f"{bar}DSML{bar}{space}" for bar in ("｜", "｜｜", "|", "||") for space in ("", " "))
        for wrapper in ("function_calls", "tool_calls", "calls")
    ),
    Dialect("glm", Paired(), _tag("tool_call")),
    Dialect(
        "kimi_k3",
        Tagged(_kimi_tag("argument"), ' tool="{name}" index="1"', ' key="{key}" type="{type}"', "<|sep|>"),
        _kimi_tag("call"),
        _kimi_tag("tools", "<|sep|>"),
    ),
    BARE_PYTHON,
    replace(BARE_PYTHON, call=Pair("<|python_start|>", "<|python_end|>")),
    replace(BARE_PYTHON, call=Pair("<|tool_call_start|>", "<|tool_call_end|>")),
    replace(BARE_PYTHON, call=Pair("<|python_tag|>")),
    Dialect(
        "gemma4", Headed(("call:", NAME), quote='<|"|>'), Pair("<|tool_call>", "<tool_call|>"), result=GEMMA_RESULTS
    ),
    Dialect(
        "functiongemma",
        Headed(("call:", NAME), quote="<escape>"),
        Pair("<start_function_call>", "<end_function_call>"),
        result=_FUNCTIONGEMMA_RESULTS,
    ),
    # Their relatives.
    Dialect("longcat", Envelope(), _tag("longcat_tool_call")),
    _invoke("ernie", "ernie:tool_call"),
    _invoke("dots", "dots_function_call"),
    _invoke("step3", "steptml:function_calls", "steptml:"),
    _invoke("muse", "atem:function_calls", "atem:"),
    _function("zaya", "zyphra_tool_call", padded=True),
    Dialect("hunyuan", Paired(after_name="<tool_sep>"), _tag("tool_call"), _tag("tool_calls")),
    Dialect("minicpm", Tagged(_open_tag("param"), 'name="{name}"', cdata=True), Pair("<function ", "</function>")),
    Dialect("olmo", Pythonic(listed=False), _tag("function_calls")),
)

BY_NAME = {dialect.name: dialect for dialect in reversed(DIALECTS)}

REASONING = dict(
    [
        _tag("think"),
        _tag("seed:think"),
        _tag("mm:think"),
        Pair("[THINK]", "[/THINK]"),
        Pair("<|START_THINKING|>", "<|END_THINKING|>"),
        Pair("<|channel>thought", "<channel|>"),
        _kimi_tag("think", "<|sep|>"),
        Pair("<|inner_prefix|>", "<|inner_suffix|>"),
    ]
)

RESULTS = dict(dialect.result for dialect in DIALECTS)

CALL_CLOSERS = frozenset(pair.closer for dialect in DIALECTS for pair in (dialect.call, dialect.wrapper)) - {""}

TURN_ENDS = frozenset(
    {
        *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eom|>", "<|end|>", "<|return|>", "<|endoftext|>"),
        *("<|end_of_text|>", "<｜end▁of▁sentence｜>", "<|END_OF_TURN_TOKEN|>", "<end_of_turn>", "<turn|>"),
        *("<eos>", "<seed:eos>", "<|observation|>", "<|assistant_end|>", "<|close|>message<|sep|>"),
    }
)

# Also an end of turn, but one that ordinary markup has a use for.
SEQUENCE_END = "</s>"

# Round visible text, and no part of it.
FRAMES = frozenset({"<|START_RESPONSE|>", "<|END_RESPONSE|>", *_kimi_tag("response", "<|sep|>")})
