"""What a value costs a model to read, without the tokenizer's vocabulary. No I/O."""

import json
import re

# About one o200k token each.
_PIECES = re.compile(r"[A-Z]?[a-z]{1,10}|[A-Z]{1,4}|\d{1,3}|[!-/:-@\[-`{-~]{1,4}|[^\x00-\x7f]")


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def estimate(value: object) -> int:
    """The o200k tokens in a string, or in any other value written as compact JSON."""
    return len(_PIECES.findall(value if isinstance(value, str) else compact(value)))
