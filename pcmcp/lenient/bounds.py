"""Every bound on what a reply can make the parser hold. docs/parser.md lists them for users."""

HELD_CHARACTERS = 16 * 1024 * 1024  # of one call, or one list of calls
NESTING = 64
NAME_CHARACTERS = 256  # of a name, a key or a tag's attributes
LOOKAHEAD = 4096  # for the closer that would show a marker to be more than a mention
EXCERPT_CHARACTERS = 240


def excerpt(text: str) -> str:
    text = text.strip()
    return text if len(text) <= EXCERPT_CHARACTERS else f"{text[: EXCERPT_CHARACTERS - 1]}…"
