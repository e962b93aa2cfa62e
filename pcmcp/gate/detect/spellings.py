"""The paths that a string may stand for, once a child or a shell has decoded and expanded it."""

import os
import re
import unicodedata
from collections.abc import Mapping
from urllib.parse import unquote

LONGEST_PATH = 4096

_NEEDS_EXPANDING = re.compile(r"""[%$~\\{:\0'"]|^\s|\s$|/proc/""")
_FILE_URL = re.compile(r"^(?:file|sqlite):(?://[^/]*)?(?:/(?=[a-z]:))?([^?#]*).*", re.IGNORECASE | re.DOTALL)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w++)(?::?-([^{}]*+))?\}|\$(?:env:)?(\w++)|%([A-Za-z_]\w*+)%")
_PROCESS_ROOT = re.compile(r"^(?>/+proc/+[\w-]+(?:/task/\d+)?/+root(?![^/]))++")
_PROCESS_FOLDER = re.compile(r"^/+proc/+[\w-]+(?:/task/\d+)?/+cwd(?![^/])")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_MOST_SPELLINGS = 64


def spellings(text: str, variables: Mapping[str, str]) -> set[str]:
    """Each step of decoding is kept, since a child may take any number of them."""
    found = {text}
    if _NEEDS_EXPANDING.search(text):
        found.add(text.partition("\0")[0].strip().strip("'\""))
        found |= {_FILE_URL.sub(r"\1", path) for path in found}
        if "%" in text:
            found |= {unquote(path) for path in found} | {unquote(unquote(path)) for path in found}
        found |= {_VARIABLE.sub(lambda match: _value(match, variables), path) for path in found}
        found |= {path.replace("\\", "/") for path in found}
        found |= {option for path in found for option in _brace_options(path)}
        found |= {_home_expanded(path) for path in found}
        # These are the child's own root and working folder, which need not be the gateway's.
        found |= {_PROCESS_FOLDER.sub(".", _PROCESS_ROOT.sub("", path)) for path in found}
    # The kernel refuses a longer path, but a child may shorten it first.
    shortened = (os.path.normpath(path) if len(path) > LONGEST_PATH else path for path in found if "\0" not in path)
    return {path for path in shortened if 0 < len(path) <= LONGEST_PATH}


def folded(text: str) -> str:
    """As a file system that ignores case and Unicode normalisation compares it."""
    return unicodedata.normalize("NFC", text).casefold().replace(os.sep, "/")


def _value(match: re.Match[str], variables: Mapping[str, str]) -> str:
    """An unknown variable that begins a path may hold any folder, so the rest is taken as relative."""
    name = match[1] or match[3] or match[4]
    unknown = "." if match.start() == 0 and match.end() < len(match.string) else ""
    known = None if name == "PWD" else variables.get(name) or variables.get(name.upper())
    return known or match[2] or unknown


def _home_expanded(path: str) -> str:
    try:
        return os.path.expanduser(path)  # noqa: PTH111 (`Path` would drop a `./`, and raises for unknown users)
    except ValueError:
        return path


def _brace_options(path: str) -> list[str]:
    """`a{b,c}` is `ab` and `ac`. Where that would be too many, it is the glob `a*`."""
    if len(path) > LONGEST_PATH or '"' in path:
        return []
    options = [""]
    for index, piece in enumerate(_BRACES.split(path)):
        choices = piece.split(",") if index % 2 else [piece]
        if len(options) * len(choices) > _MOST_SPELLINGS:
            choices = ["*"]
        options = [start + choice for start in options for choice in choices]
    return options
