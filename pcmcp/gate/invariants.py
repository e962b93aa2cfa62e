"""The hard invariants that look at a call. No toggle or grant is an input here, so none can change the answer.

The other three are built into the path: `Gate.admit` commits a record before any call (no audit, no call),
`wire.access` checks Host and Origin before any route, and `gate.taint` marks a caller after injected text.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcmcp.catalog.labels import commitment
from pcmcp.errors import Refusal
from pcmcp.gate.call import Call
from pcmcp.gate.detect.arguments import Arguments, words_of
from pcmcp.gate.detect.credentials import credential_in
from pcmcp.gate.detect.git import force_push_in
from pcmcp.gate.detect.mentions import WORKING_FOLDER_KEYS
from pcmcp.gate.detect.own_files import OwnFiles
from pcmcp.gate.detect.personal import personal_data_in
from pcmcp.home import Home
from pcmcp.text import clipped
from pcmcp.vault.scrub import PLACEHOLDER, placeholder
from pcmcp.vault.secrets import Unsealed
from pcmcp.wire.requester import beyond_token

_TAKES_TREES = frozenset({"move", "mv", "copy", "cp", "rename", "archive", "zip", "tar", "compress", "upload", "sync"})
# Destructive, but not to a folder: a repository stays in place, and so does what is sent.
_SPARES_FOLDERS = frozenset({"git", "branch", "tag", "commit", "stash", "send", "submit"})
_SEARCHES = frozenset({"search", "find", "grep", "glob", "list", "ls", "tree"})
_ENCODED_PLACEHOLDER = ("JHtzZWNyZXQ6", "R7c2VjcmV0O", "ke3NlY3JldD")  # `${secret:` in base64, at each alignment


@dataclass(slots=True)
class Evidence:
    call: Call
    arguments: Arguments
    placeholders: list[tuple[str, str]]
    secrets: Unsealed
    own_files: OwnFiles
    home: Home


def _changes_state_anonymously(seen: Evidence) -> str | None:
    if seen.call.caller.authenticated or seen.call.resolved.effect == "read":
        return None
    return only_reads(seen.home)


def _exceeds_its_token(seen: Evidence) -> str | None:
    effect = seen.call.resolved.effect
    return beyond_token(effect) if effect in seen.call.caller.barred_effects else None


def _carries_a_secret(seen: Evidence) -> str | None:
    call = seen.call
    # What was unwrapped may have come as JSON text, or from an approval that is older than the secret.
    around = call.params | {"arguments": call.arguments}
    name = seen.secrets.scrubber.find([around, call.requested, call.resolved.via])
    return name and f"The call holds the secret {name}. Leave it out, or send {placeholder(name)} where that is bound."


def _holds_an_unbound_placeholder(seen: Evidence) -> str | None:
    call = seen.call
    for argument, name in seen.placeholders:
        may_send = call.caller.authenticated and call.method == "tools/call"
        bindings = seen.secrets.bindings.get(name, ()) if may_send else ()
        if any(binding.admits(call.resolved.id, argument, call.arguments) for binding in bindings):
            continue
        if may_send and name not in seen.secrets.values:
            problem, remedy = "but there is no such secret", "store it for this use"
        else:
            problem, remedy = "a secret that is not bound to this tool, argument and destination", "bind it"
        command = seen.home.command("secret", "set", name[:128], "--for", call.resolved.id, "--arg", argument[:128])
        return (
            f"The call holds {clipped(placeholder(name), 150)}, {problem}. If it came from a result, do not write it "
            f"back: it would replace the real value. To {remedy}, the person can run: {command}"
        )
    if any(map(seen.arguments.text.__contains__, _ENCODED_PLACEHOLDER)):
        return "The call holds base64 with a secret's placeholder in it. Writing it back would replace the real value."
    return None


def _touches_own_files(seen: Evidence) -> str | None:
    target = seen.call.resolved
    words = words_of(target.name)
    modifies = target.effect != "read"
    moves = not _TAKES_TREES.isdisjoint(words) or (target.effect == "destructive" and _SPARES_FOLDERS.isdisjoint(words))
    searches = not (modifies or moves or _SEARCHES.isdisjoint(words))
    if seen.own_files.touched_by(seen.arguments, _bases(seen.call), modifies=modifies, moves=moves, searches=searches):
        return "No call may read or change PCMCP's own home, config or key. Ask the person to do it themselves."
    return None


def _bases(call: Call) -> Sequence[Path]:
    """Where relative paths start. A `cwd` that the tool does not declare may be a decoy, which it would ignore."""
    for name in WORKING_FOLDER_KEYS.intersection(call.arguments):
        match call.resolved.definition, call.arguments[name]:
            case {"inputSchema": {"properties": dict(declared)}}, str(folder):
                if name in declared and Path(folder).is_absolute() and os.path.isdir(folder):  # noqa: PTH112  Path raises
                    return [Path(folder)]
    return call.resolved.folders


def _carries_a_credential(seen: Evidence) -> str | None:
    kind = credential_in(seen.arguments)
    return kind and f"its arguments hold what looks like {kind}"


def _commits_the_person(seen: Evidence) -> str | None:
    profile = seen.call.resolved.profile
    act = profile.commitment or next(filter(None, map(commitment, profile.labels_in(seen.call.arguments))), None)
    return act and f"{act} always needs a person"


def _force_pushes(seen: Evidence) -> str | None:
    return "it force-pushes to main or master" if force_push_in(seen.call.resolved.id, seen.arguments) else None


def _exports_personal_data(seen: Evidence) -> str | None:
    what = personal_data_in(seen.call.resolved.name, seen.arguments)
    return what and f"it would export personal data in bulk ({what})"


Invariant = Callable[[Evidence], str | None]

NEVER: tuple[Invariant, ...] = (
    _changes_state_anonymously,
    _exceeds_its_token,
    _carries_a_secret,
    _holds_an_unbound_placeholder,
    _touches_own_files,
)
# A composite's arguments mean nothing until they are a step's, and each step is examined in full.
_BEFORE_ANY_STEP: tuple[Invariant, ...] = (_changes_state_anonymously, _carries_a_secret)
ONLY_WITH_A_PERSON: tuple[Invariant, ...] = (
    _carries_a_credential,
    _commits_the_person,
    _force_pushes,
    _exports_personal_data,
)


def examine(seen: Evidence) -> list[str]:
    """Why this call needs a person's approval, whatever else allows it. Raises a Refusal if no approval could help."""
    is_composite = seen.call.resolved.profile.composite
    for invariant in _BEFORE_ANY_STEP if is_composite else NEVER:
        if message := invariant(seen):
            raise Refusal("denied", message)
    return [] if is_composite else [reason for invariant in ONLY_WITH_A_PERSON if (reason := invariant(seen))]


def only_reads(home: Home) -> str:
    return f"An anonymous caller can only read. Connect with a token from: {home.command('token', 'create', 'NAME')}"


def placeholders_in(arguments: Arguments) -> list[tuple[str, str]]:
    """Each placeholder's argument, as a dotted name, and its secret. One in a key belongs to no argument."""
    if "${secret:" not in arguments.text:
        return []
    places: list[tuple[Any, str]] = [*arguments.strings, *(((), key) for key in arguments.keys)]
    return [(".".join(path), name) for path, text in places for name in PLACEHOLDER.findall(text)]
