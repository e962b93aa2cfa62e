"""Readers for the families whose values are raw text between tags. They look like XML, but nothing is escaped."""

import re

from pcmcp.lenient import bounds
from pcmcp.lenient.bracketed import NAME_RUN, Scene
from pcmcp.lenient.dialects import Dialect, Nested, Paired, Tagged
from pcmcp.lenient.drafts import TRUNCATED, Draft, Drafts, Raw, Tags, malformed
from pcmcp.lenient.markers import Markers, markers
from pcmcp.lenient.tape import Reading, Tape

_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_BARE_NAME = re.compile(r"""[ \t]*=?[ \t]*["']?([\w.:/$@-]+(?: [\w.-]+)*)["']?\s*""")
_WORDS = re.compile(r"[\w ]*")
_CDATA = re.compile(r"\s*<!\[CDATA\[(.*)\]\]>\s*", re.DOTALL)
_UNPAIRED = malformed("An argument lacks its key or its value.")


def tagged(scene: Scene, dialect: Dialect, family: Tagged) -> Reading[Drafts | None]:
    tape, closer, tag_end = scene.tape, dialect.call.closer, markers(family.tag_end)
    header, _ = yield from tape.until(tag_end, bounds.NAME_CHARACTERS)
    bare = "=" not in family.call_attributes
    if not (name := _name(header.removesuffix("/"), bare=bare)):
        return None
    if header.endswith("/"):
        return [Draft(name, Tags([]))]
    sequels = markers(closer, *(family.argument.opener + after for after in ("=", " ", family.tag_end)))
    if not (yield from tape.sees(sequels)):
        return None
    members: list[tuple[str, Raw | Tags]] = []
    while (sequel := (yield from tape.seek(sequels))) != closer:
        tape.rewind(tape.at - len(sequel) + len(family.argument.opener))
        header, _ = yield from tape.until(tag_end, bounds.NAME_CHARACTERS)
        if (text := (yield from _raw_value(tape, family.argument.closer, sequels))) is None:
            return [TRUNCATED]
        members.append((_name(header, bare=header.startswith("=")), Raw(_bare(text, family), _is_string(header))))
    return [Draft(name, Tags(members)) if all(key for key, _ in members) else _UNPAIRED]


def paired(scene: Scene, dialect: Dialect, family: Paired) -> Reading[Drafts | None]:
    tape, closer = scene.tape, dialect.call.closer
    spaced = yield from tape.space()
    name = yield from tape.run(NAME_RUN)
    if family.after_name and (yield from tape.sees(markers(family.after_name))):
        yield from tape.seek(markers(family.after_name))
    sequels = markers(family.key.opener, family.value.opener, closer)
    sequel = yield from tape.sees(sequels)
    if not sequel or (sequel == closer and not scene.toolbox.names.corrected(name) and (spaced == " " or not name)):
        return None  # "<tool_call> and </tool_call>"
    members: list[tuple[str, Raw | Tags]] = []
    key, in_step = "", True
    while (sequel := (yield from tape.seek(sequels))) != closer:
        if sequel == family.key.opener:
            in_step &= not key
            key = (yield from tape.until(markers(family.key.closer), bounds.NAME_CHARACTERS))[0].strip()
            in_step &= bool(key) and "<" not in key
        elif sequel and (text := (yield from _raw_value(tape, family.value.closer, sequels))) is not None:
            in_step &= bool(key)
            members.append((key, Raw(text)))
            key = ""
        else:
            return [TRUNCATED]
    return [Draft(name, Tags(members)) if in_step and not key else _UNPAIRED]


def nested(scene: Scene, dialect: Dialect, family: Nested) -> Reading[Drafts | None]:
    tape = scene.tape
    header, _ = yield from tape.until(markers(">"), bounds.NAME_CHARACTERS)
    if not (name := _name(header)) or not (yield from tape.sees(markers(f"{family.token}<"))):
        return None
    start = tape.at
    if (tags := (yield from _members(tape, family.token, dialect.call.closer, 1))) is not None:
        return [Draft(name, tags)]
    tape.rewind(max(start, tape.at - len(dialect.call.closer)))
    return [malformed("Its tags do not match.") if (yield from tape.seek(markers(dialect.call.closer))) else TRUNCATED]


def _members(tape: Tape, token: str, closer: str, depth: int) -> Reading[Tags | None]:
    members: list[tuple[str, Raw | Tags]] = []
    any_tag = markers(f"{token}<", f"{token}</")
    while depth <= bounds.NESTING and (yield from tape.sees(any_tag)):
        yield from tape.seek(markers(f"{token}<"))
        key, _ = yield from tape.until(markers(">"), bounds.NAME_CHARACTERS)
        if f"{token}<{key}>" == closer:
            return Tags(members)
        if not key or key.startswith("/"):
            break
        value: Raw | Tags | None
        if (yield from tape.sees(any_tag)) == f"{token}<":
            value = yield from _members(tape, token, f"{token}</{key}>", depth + 1)
        else:
            text = yield from _raw_value(tape, f"{token}</{key}>", any_tag)
            value = None if text is None else Raw(text)
        if value is None:
            break
        members.append((key, value))
    return None


def _raw_value(tape: Tape, closer: str, sequels: Markers) -> Reading[str | None]:
    """Its closer counts only before another argument or the end of the call. None if the reply ends first."""
    start = tape.at
    while (yield from tape.seek(markers(closer))):
        if (sequel := (yield from tape.sees(sequels))) and not (yield from _starts_prose(tape, sequel)):
            return tape.since(start)[: -len(closer)]
    return None


def _starts_prose(tape: Tape, sequel: str) -> Reading[bool]:
    """Whether words follow the tag's name in place of attributes, as in "<parameter is a tag". Takes nothing."""
    if not sequel.endswith(" "):
        return False
    start = tape.at
    yield from tape.seek(markers(sequel))
    words = yield from tape.run(_WORDS)
    is_prose = len(words.split()) > 1 and (yield from tape.peek()) not in ("=", ">", '"')
    tape.rewind(start)
    return is_prose


def _name(header: str, *, bare: bool = False) -> str:
    if bare:
        return found[1] if (found := _BARE_NAME.fullmatch(header)) else ""
    attributes = _attributes(header)
    name = attributes.get("name") or attributes.get("tool") or attributes.get("key") or ""
    return name.replace("&quot;", '"').replace("&amp;", "&")


def _attributes(header: str) -> dict[str, str]:
    return {key: "".join(values) for key, *values in _ATTRIBUTE.findall(header)}


def _is_string(header: str) -> bool | None:
    attributes = _attributes(header)
    if "string" in attributes:
        return attributes["string"].lower() == "true"
    return attributes["type"] == "string" if "type" in attributes else None


def _bare(text: str, family: Tagged) -> str:
    """Without what the template put round it."""
    if family.cdata and (section := _CDATA.fullmatch(text)):
        return section[1]
    if not family.padded:
        return text
    newline = "\r\n" if text.startswith("\r\n") else "\n"
    return text.removeprefix(newline).removesuffix(newline)
