"""Searching long text for many things at once."""

from collections.abc import Callable
from functools import cache


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """Whether a text holds a match, by Rust's regex engine, which the schema validator brings.

    It tries every alternative in one pass and cannot backtrack, which matters on text that an attacker wrote; `re`
    tries each alternative at each position. It has no lookaround, and takes no text with lone surrogates.
    """
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(
        {"pattern": pattern}, pattern_options=jsonschema_rs.RegexOptions()
    ).is_valid
