"""Stands in for adb, with one pretend device whose state is the JSON file that lies beside it.

As on a real device, the words after `shell` are joined and then split again by a shell's rules.
"""

import json
import shlex
import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

STATE = Path(sys.argv[0]).with_name("device.json")
device = json.loads(STATE.read_text())
words = sys.argv[1:]
if device.get("offline") or words[:2] != ["-s", "emulator-5554"]:
    sys.exit("adb: no devices/emulators found")
lexer = shlex.shlex(" ".join(words[3:]), posix=True, punctuation_chars=True)
lexer.whitespace_split, lexer.commenters = True, ""
command = list(lexer)
device["commands"].append(command)
views = [view for view in device["views"] if not view.get("hidden")]


def dump():
    def node(row, view):
        attributes = {"package": device["package"], "bounds": f"[0,{row * 100}][400,{row * 100 + 100}]"} | view
        return f"<node {' '.join(f'{name}={quoteattr(str(value))}' for name, value in attributes.items())} />"

    return f"<?xml version='1.0' ?><hierarchy rotation=\"0\">{''.join(map(node, range(99), views))}</hierarchy>"


match command:
    case ["uiautomator", "dump", "/dev/tty"] if not device.get("has_no_tty"):
        print(dump() + "UI hierchary dumped to: /dev/tty")
    case ["cat", _]:
        print(dump())
    case ["input", "tap", _, y]:
        view = views[int(y) // 100]
        device["tapped"].append(view.get("resource-id", "").rpartition("/")[2] or view.get("text") or "More options")
        device["focus"] = device["views"].index(view)
        if "checked" in view:
            view["checked"] = "false" if view["checked"] == "true" else "true"
        for other in device["views"] if view.get("opens") else ():
            other.pop("hidden", None)
    case ["input", "text", text]:
        device["views"][device["focus"]]["text"] += text.replace("%s", " ")
    case ["input", "keyevent", "KEYCODE_MOVE_END", *keys]:
        view = device["views"][device["focus"]]
        view["text"] = view["text"][: -keys.count("KEYCODE_DEL")]
STATE.write_text(json.dumps(device))
