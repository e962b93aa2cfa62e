"""Force-pushes that may rewrite or delete `main` or `master`."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from pcmcp.gate.detect import shell
from pcmcp.gate.detect.arguments import Arguments, Role, role_of, words_of

_MAIN = re.compile(r"(?:(?:refs/)?heads/|origin/)?(?:main|master)", re.IGNORECASE)
_UNKNOWN_BRANCH = re.compile(r"^(?:HEAD|@|)$|[$*{%]")  # the current branch, a variable or a wildcard

_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"})
_PUSH_OPTIONS_WITH_VALUE = frozenset({"-o", "--push-option", "--repo", "--receive-pack", "--exec"})
_LONG_OPTIONS = {"--force-with-lease": "f", "--delete": "d", "--mirror": "m"}
_ONLY_QUOTE = frozenset({"#", "echo", "printf", "grep", "rg", "sed", "man", "gh", "glab"})
_SUBSTITUTION = re.compile(r"\$\(([^()]*+)\)")
_LIST_PUNCTUATION = re.compile(r"[\[\],]")  # without it, `run(["git", "push"])` reads as a command
_DEEPEST_SCRIPT = 4
_SEARCH_KEYS = frozenset({"query", "q", "search", "pattern"})

_BRANCH_WORDS = frozenset({"branch", "branches", "ref", "refs", "refspec", "refspecs"})
_GIT_WORDS = _BRANCH_WORDS | {"git", "github", "gitlab", "gitea", "bitbucket", "remote", "repo", "repository"}
_LOOKING_WORDS = frozenset({"get", "list"})
_ACTION_KEYS = ("action", "operation", "subcommand", "command", "mode")


def force_push_in(tool: str, args: Arguments) -> bool:
    """Whether a call force-pushes to, or deletes, `main` or `master`. A branch that is not named may be either."""
    tool_words = words_of(tool)
    mentions_push = "push" in args.text
    if mentions_push and any(_command_lines(args, is_git_tool="git" in tool_words)):
        return True
    if mentions_push or "push" in tool_words or not _BRANCH_WORDS.isdisjoint(tool_words):
        return _structured_push(tool, args)
    return False


def _command_lines(args: Arguments, *, is_git_tool: bool) -> Iterator[bool]:
    """A verdict on each argument that could be a command."""
    # `{"command": "git", "args": ["push"]}` and a git tool's `{"command": "push"}` leave the program out.
    implied = is_git_tool or any(shell.program(text[-8:]) == "git" for _, text in args.strings)
    for path, items in args.lists:
        words = shell.argv(items)
        yield role_of(path) is not Role.PROSE and (_runs_push(words, 0) or (implied and _git_forces(words)))
    for path, text in args.strings:
        if "push" not in text or path[-1] in _SEARCH_KEYS:
            continue
        role = role_of(path)
        if role is Role.CODE:
            yield _script_pushes(_LIST_PUNCTUATION.sub(" ", text), 0)
        elif role is Role.COMMAND:
            yield _script_pushes(text, 0) or (implied and _script_pushes(f"git {text}", 0))
        elif role is not Role.PROSE or path[-1] == "text":  # `text` is also what gets typed into a terminal
            # Not known to be a command, so only `git` at the start of one counts, and backticks are Markdown.
            lines = shell.commands(text.replace("`", "'"))
            yield any(shell.program(words[0]) == "git" and _git_forces(words[1:]) for words in lines)


def _script_pushes(script: str, depth: int) -> bool:
    return depth > _DEEPEST_SCRIPT or any(_runs_push(words, depth) for words in shell.commands(script))


def _runs_push(words: Sequence[str], depth: int) -> bool:
    """Any program may be a wrapper like `sudo`, `ssh` or `bash -c`, unless it is known only to quote its words."""
    if not any("push" in word for word in words):
        return False
    scripts = [script for word in words if "<<" not in word for script in _SUBSTITUTION.findall(word)]
    if shell.program(words[0]) not in _ONLY_QUOTE:
        start = _git_position(words)
        if _git_forces(words[start + 1 :]):
            return True
        scripts += [word for word in words[:start] if " " in word]
    return any(_script_pushes(script, depth + 1) for script in scripts if "push" in script)


def _git_position(words: Sequence[str]) -> int:
    for index, word in enumerate(words):
        if shell.program(word) == "git" and (index == 0 or words[index - 1] != "-u"):  # in `sudo -u git`, a user
            return index
    return len(words)


def _git_forces(words: Sequence[str]) -> bool:
    """Judge the words that follow `git`."""
    rest = iter(words)
    for word in rest:
        if word in _GIT_OPTIONS_WITH_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            return word == "push" and _push_forces(rest)
    return False


def _push_forces(words: Iterator[str]) -> bool:
    flags: set[str] = set()
    operands = []
    for word in takewhile(lambda word: not word.startswith("#"), words):
        if word in _PUSH_OPTIONS_WITH_VALUE:
            next(words, None)
        elif word.startswith("--"):
            name = word.partition("=")[0]  # git takes any unambiguous abbreviation
            flags.update(flag for option, flag in _LONG_OPTIONS.items() if name != "--" and option.startswith(name))
        elif word.startswith("-"):
            flags.update(word.partition("o")[0])
        else:
            operands.append(word)
    return "m" in flags or _rewrites_main(operands[1:], force="f" in flags, delete="d" in flags)


def _rewrites_main(refspecs: Sequence[str], *, force: bool, delete: bool) -> bool:
    for refspec in refspecs:
        target = refspec.removeprefix("+").rpartition(":")[2]
        destroys = force or delete or (refspec.startswith(("+", ":")) and refspec != ":")
        if destroys and (_MAIN.fullmatch(target) or _UNKNOWN_BRANCH.search(target)):
            return True
    return force and not refspecs


def _structured_push(tool: str, args: Arguments) -> bool:
    """Tools like `git_push {force, branch}`, `update_ref {ref, force}` and `delete_branch {branch}`."""
    action = set(words_of(tool.rpartition(":")[2]))
    for key in _ACTION_KEYS:
        if isinstance(value := args.values.get(key), str) and " " not in value:
            action.update(words_of(value))
    if not _LOOKING_WORDS.isdisjoint(action) and "mirror" in action:
        action.remove("mirror")  # `get_push_mirror` only reads a setting
    switches = {word for members in args.objects for word in _switches(members)}
    force = not {"force", "forced", "mirror"}.isdisjoint(action | switches)
    delete = "delete" in action | switches
    branches = _branches(args)
    if "push" not in action:
        moves_ref = not _BRANCH_WORDS.isdisjoint(action) and (delete or (force and "update" in action))
        return moves_ref and "protection" not in action and any(map(_MAIN.fullmatch, branches))
    context = {*words_of(tool), *(word for key in args.keys for word in words_of(key))}
    if _GIT_WORDS.isdisjoint(context) and not action <= {"force", "push"}:
        return False  # a push notification, or an image pushed to a registry
    options = [word for _, items in args.lists for word in shell.argv(items) if word.startswith("-")]
    return _rewrites_main(branches, force=force, delete=delete) or _push_forces(iter([*options, "remote", *branches]))


def _branches(args: Arguments) -> list[str]:
    """The branches that a call names, by their names on the remote where it gives those."""
    named = [(set(words_of(path[-1])), text) for path, text in args.strings]
    branches = [(words, text) for words, text in named if words & _BRANCH_WORDS or words == {"target"}]
    remote = [text for words, text in branches if words & {"remote", "target", "destination"}]
    return remote or [text for _, text in branches]


def _switches(members: dict[str, Any]) -> Iterator[str]:
    """The first word of each option that is switched on: `force` for `forceWithLease`."""
    for key, value in members.items():
        if value and value not in ("false", "False", "no", "0"):
            yield from words_of(key)[:1]
