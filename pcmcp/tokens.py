"""What a value costs a model to read, without the tokenizer's vocabulary. No I/O."""

import json
import re

# Each is about one o200k token.
_PIECE = re.compile(
    r"""[A-Z]?[a-z]{1,10} | [A-Z]{1,4} | [0-9]{1,3}
    | [!-/:-@\[-`{-~]{1,5}      # JSON's punctuation comes in common runs
    | [\x80-\u1fff]{1,4}        # other alphabets
    | [^\x00-\x7f]""",
    re.VERBOSE,
)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def estimate(value: object) -> int:
    """The o200k tokens in a string, or in any other value written as compact JSON."""
    return len(_PIECE.findall(value if isinstance(value, str) else compact(value)))
