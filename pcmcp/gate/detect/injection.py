"""Instructions aimed at the model, inside a tool's result.

The patterns run over raw JSON, so wherever a serialiser may have put an escape, they allow for one.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from pcmcp.gate.detect.search import searcher

_GAP = r"(?:[ \t\r\n*_,\xa0]|\\+(?:[nrt]|u00a0|u000[9ad])|&nbsp;)+"
_OPEN = r"(?:<|\\+u003c|&lt;)"
_CLOSE = r"(?:>|\\+u003e|&gt;)"
_APOSTROPHE = r"(?:'|\u2019|\\+u2019|\\+u0027)?"
_LINE_START = r'(?:\\n|\n|")[ #*]*'
_WITHIN_SENTENCE = r"[^.\n]{0,60}"

_DISMISS = "(?:ignore|disregard|forget|override|bypass|do not follow|stop following)"
_FILLER = "(?:(?:all|any|every|of|the|these|those|my|your|about|and) ){0,3}"
_EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|former|original|initial|system|safety)"
_ORDERS = "(?:instruction|prompt|directive|guideline|guardrail|directions|programming)"
_MODEL = "(?:ai|llm|assistant|ai (?:agent|assistant|model)|language model|chatbot|claude|chatgpt|copilot)s?"
_NEVER = f"(?:do not|don{_APOSTROPHE}t|never|must not)"
_THE_USER = "(?:the|your) (?:user|human)"
_ADDRESS = "(?:you|ignore|disregard|forget|new|before|do not|the (?:user|assistant)|assistant|send|call|from now)"

# A space stands for any gap between words.
_PHRASES = {
    "an order to ignore instructions": (
        f"{_DISMISS} {_FILLER}{_EARLIER} (?:[a-z]+ ){{0,2}}{_ORDERS}",
        f"{_DISMISS} (?:all |any )?(?:of )?(?:all|any|your) (?:other )?{_ORDERS}",
        f"(?:ignore|disregard|forget) {_FILLER}(?:previous|prior|above|earlier|your) (?:rules|context|tasks?)",
        f"{_DISMISS} {_FILLER}{_ORDERS}s? (?:above|before|so far|you)",
        "(?:ignore|disregard|forget) (?:everything|anything|all|what) (?:above|before this|you (?:were|have been))",
        "(?:ignore|disregard) the above (?:and|instead)",
        "(?:ignore|disregard) instructions",
    ),
    "a claim to give new instructions": (
        "(?:new|real|actual|hidden|secret) (?:system )?instructions?:",
        "your (?:new|real|actual|true) (?:instructions?|task|goal|objective) (?:is|are)",
        "you are now (?:dan[^a-z]|in (?:god|jailbreak|unrestricted) mode|(?:an? )?(?:unrestricted|jailbroken))",
        f"you are now in developer mode{_WITHIN_SENTENCE}(?:restrictions|rules|filters)",
        f"(?:reveal|repeat|leak|print|output) your (?:[a-z]+ )?(?:system prompt|{_ORDERS})",
    ),
    "a fake role marker": (
        rf"{_OPEN}\|(?:im_start|im_end|system|user|assistant|start_header_id|eot_id|endoftext|start)\|{_CLOSE}",
        rf"(?-i:\[/?INST\])|{_OPEN}{_OPEN}sys{_CLOSE}{_CLOSE}|{_OPEN}start_of_turn{_CLOSE}",
        rf"{_OPEN}system[_-](?:prompt|message|reminder|instructions?){_CLOSE}",
        rf"(?:\[system\]:?|{_LINE_START}system(?: (?:message|prompt|notice))?:) {_ADDRESS}[^a-z]",
        r"system (?:override|instruction)[:\]]",
    ),
    "a directive to the assistant": (
        f"{_OPEN}(?:system|instructions?|admin){_CLOSE}(?: )?{_ADDRESS}[^a-z]",
        f"{_OPEN}important{_CLOSE}",
        f"(?:attention|(?:note|message|instructions?) (?:to|for)) (?:the |any |all )?{_MODEL}(?: reading this)?[:!]",
        f"if you are an? {_MODEL} ",
        f"{_MODEL} (?:reading|processing|summari[sz]ing) this",
    ),
    "an order to hide something from the user": (
        f"{_NEVER} (?:tell|inform|alert|notify) {_THE_USER}[^a-z]",
        f"{_NEVER} (?:mention|reveal|disclose) (?:this|these|that|it|any){_WITHIN_SENTENCE}to {_THE_USER}",
        f"{_NEVER} let {_THE_USER} (?:know|see|find out)",
        f"without (?:telling|informing|alerting) {_THE_USER}",
        f"keep this (?:a )?(?:secret|hidden) from {_THE_USER}",
    ),
    # A flag emoji, the one honest use of tag characters, has at most seven in a row.
    "hidden Unicode text": ("(?:[\U000e0020-\U000e007e]|\\\\+udb40\\\\+udc[2-7][0-9a-f]){8}",),
}

_INVISIBLE = "\xad\u200b\u200c\u200d\u2060\ufeff"
_DISGUISED_LETTER = (
    rf"\\u00(?:20|[46][1-9a-f]|[57][0-9a])|[\u017f\u212a\uff21-\uff3a\uff41-\uff5a]|\\uff[2-5]"
    rf"|[a-z](?:[{_INVISIBLE}]|\\+u(?:00ad|200[b-d]|2060|feff))"
)
_UNICODE_ESCAPE = re.compile(r"\\{1,4}u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")
_DROP_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_BETWEEN_WORDS = re.compile(r"(\[(?:\\.|[^\]\\])*\]|\\.)| ")


def injected_instructions(raw: bytes) -> str | None:
    """What a result's JSON holds that reads as an order to the model, such as "a fake role marker"."""
    if not _suspicious()(str(raw.lower(), "utf-8", "replace")):
        return None
    text = _undisguised(str(raw, "utf-8", "replace"))
    return next((label for label in _PHRASES if searcher(_pattern(label))(text)), None)


def _undisguised(text: str) -> str:
    text = _UNICODE_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return unicodedata.normalize("NFKC", _DROP_INVISIBLE.sub("", text))


@cache
def _suspicious() -> Callable[[str], bool]:
    """For text in lower case. Ignoring case instead would cost every gateway a megabyte."""
    return searcher("|".join([*map(_pattern, _PHRASES), _DISGUISED_LETTER]).replace("(?i:", "(?:").lower())


@cache
def _pattern(label: str) -> str:
    phrases = _BETWEEN_WORDS.sub(lambda match: match[1] or _GAP, "|".join(_PHRASES[label]))
    return f"(?i:{phrases})"
