"""The words that tools use for what people say in other ways. General software vocabulary, in English. No I/O."""

from pcmcp_uimcp.search.words import stems

# What a tool would say: what a person might.
_TABLE = {
    # Actions
    "create": "make, new, start, set up, spin up, file a, raise, open a, generate, draft, publish, register",
    "add": "append, attach, insert, put, include",
    "get": "show, fetch, retrieve, view, see, look at, pull up, display, grab, read, inspect",
    "list": "enumerate, browse, what are, are there, overview",
    "search": "find, look for, look up, lookup, locate, hunt, grep",
    "update": "edit, change, modify, amend, revise, alter, adjust, correct, rewrite, tweak, rename",
    "delete": "remove, erase, drop, destroy, discard, purge, wipe, trash, get rid, throw away, tear down, forget, rm",
    "write": "save, store, overwrite, jot",
    "move": "relocate, transfer, rename, mv",
    "copy": "duplicate, clone, replicate, cp",
    "post message": "send, tell, notify, announce, say, let know",
    "reply": "respond, answer",
    "execute": "run, launch, invoke, exec, shell",
    "stop": "cancel, halt, kill, terminate, abort, shut down, quit",
    "restart": "reboot, bounce, relaunch",
    "undo rollback": "revert, roll back, restore",
    "diff": "compare, difference, what changed",
    "assign": "delegate, hand over, reassign, owner",
    "link": "connect, relate, associate",
    "watch": "follow, subscribe",
    "navigate": "go to, visit, browse to",
    "click": "tap, press",
    "type fill": "enter, input",
    "select": "choose, pick",
    "switch": "jump, swap",
    "wait": "pause, sleep, until",
    "compress": "zip, shrink",
    "sum": "plus, total, add up",
    "think": "reason, ponder, brainstorm",
    "review": "approve, feedback, sign off",
    # Things
    "issue": "ticket, bug, task, story, card, defect",
    "comment": "note, remark, feedback",
    "label": "tag",
    "status": "state, progress",
    "sprint": "iteration",
    "version": "release, revision",
    "user": "who, people, person, member, colleague, teammate, coworker, someone, everyone",
    "permission": "allowed, permitted, access, rights",
    "history": "recent, past, earlier, previous",
    "directory": "folder, dir, mkdir, ls",
    "page": "doc, document, article, wiki",
    "web page": "site, website, webpage",
    "web": "online, internet",
    "image": "picture, photo, pic",
    "screenshot": "screen capture, screengrab, picture",
    "dialog": "popup, pop up, alert, modal",
    "repository": "repo, codebase",
    "pull request": "pr, prs",
    "merge request": "mr, mrs",
    "database": "db, sql",
    "table": "column, row",
    "channel": "room, chat",
    "email": "mail, inbox",
    "calendar event": "meeting, appointment",
    "memory": "remember, recall, memorize, forget",
    "kubernetes": "k8s, kube",
    "pod": "container",
    "node": "machine, host",
    "environment": "env",
    "configuration": "config, settings, preferences",
    "javascript": "js",
    "information": "info, details, metadata",
    "time": "clock, date, hour",
    "coordinates": "latitude, longitude, gps",
    "place": "nearby, near, venue",
    "directions": "route",
    "distance": "how far",
    "elevation": "altitude, how high",
}


def _by_phrase() -> dict[tuple[str, ...], list[str]]:
    found: dict[tuple[str, ...], list[str]] = {}
    for usual, others in _TABLE.items():
        for other in others.split(", "):
            found.setdefault(tuple(stems(other)), []).append(usual)
    return found


_BY_PHRASE = _by_phrase()


def synonyms(query: str) -> list[str]:
    """What tools call the things that the query names."""
    words = stems(query)
    phrases = (tuple(words[at : at + length]) for at in range(len(words)) for length in (1, 2))
    return list(dict.fromkeys(usual for phrase in phrases for usual in _BY_PHRASE.get(phrase, ())))
