"""The parts with no I/O."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pcmcp_desktop import keys, matching, questions, roles, windows
from pcmcp_desktop.atspi import inventory
from pcmcp_desktop.atspi.protocol import Address, Is
from pcmcp_desktop.model import DesktopError, Node, Window, shortened
from pcmcp_desktop.outline import outline
from pcmcp_desktop.pace import GAP_SECONDS, PER_MINUTE, Pace
from pcmcp_desktop.spellings import respelt

from pcmcp.catalog.labels import commitment, destructive_label


def tree(*labels):
    root = Node("window", "root", None)
    root.children = [Node("button", str(at), None, root, label) for at, label in enumerate(labels)]
    return root


def window(title, app="app", pid=1, **more):
    return Window(f"{pid}/{title}", title, app, pid, None, **more)


def code_of(work, *args):
    with pytest.raises(DesktopError) as raised:
        work(*args)
    return raised.value.code


@pytest.mark.parametrize(
    ("asked", "label"),
    [
        *(("save as", "Save _As…   "), ("Next", "Next (F3)"), ("Open", "Open\tCtrl+O"), ("-", "−"), (".", ".")),
        *(("resume", "Résumé"), ("ファイル", "ファイル(_F)"), ("Preferenses", "Preferences"), ("Login", "Log in")),
    ],
)
def test_a_label_is_found_as_a_person_would_write_it(asked, label):
    assert matching.find(tree("Other", "+", label), asked, roles.BUTTONS).label == label


@pytest.mark.parametrize(
    ("asked", "label"),
    [
        *(("Tab 2", "Tab 3"), ("Plan A", "Plan B"), ("Subscribe", "Unsubscribe"), ("Increase size", "Decrease size")),
        *(("Import all", "Export all"), ("No", "Go"), ("Save", "Save all"), ("+", "−"), ("Encrypt it", "Decrypt it")),
    ],
)
def test_a_label_that_means_something_else_is_not(asked, label):
    assert code_of(matching.find, tree(label), asked, roles.BUTTONS) == "not_found"


def test_the_strictest_match_wins_and_two_near_ones_are_ambiguous():
    assert matching.find(tree("Save...", "Save"), "Save", roles.BUTTONS).label == "Save"
    assert code_of(matching.find, tree("Cart", "Card"), "Carx", roles.BUTTONS) == "ambiguous"


@st.composite
def respellings(draw):
    label = draw(st.sampled_from(["Delete", "Empty Trash", "Sign", "Remove all", "Transfer", "Place order", "rm"]))
    asked = list(label)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(asked)))
        asked[at : at + draw(st.integers(0, 1))] = draw(
            st.sampled_from([*"_& .…\t\u200b\u0301еI1ex(", "", "(_D)", " in"])
        )
    return label, "".join(asked)


@given(respellings())
def test_whatever_reaches_a_grave_control_is_as_grave_to_the_gate(pair):
    label, asked = pair
    try:
        matching.require_seen_by_gate(matching.find(tree(label), asked, roles.BUTTONS), asked, ())
    except DesktopError:
        assert asked != label
    else:
        assert destructive_label(asked) or not destructive_label(label)
        assert commitment(asked) or not commitment(label)


@given(st.text(min_size=1))
def test_an_applications_text_stays_on_its_own_line(label):
    (line,) = outline(tree(label), 10)
    assert line.splitlines() == [line]
    assert "\x1b" not in line


@given(st.text("ab \n", max_size=30), st.integers(1, 20))
def test_text_is_never_cut_inside_a_word(text, length):
    kept = shortened(text, length).removesuffix("…")
    assert len(kept) <= length
    assert kept.split() == text.split()[: len(kept.split())]


@pytest.mark.parametrize(
    "app",
    ["gnome-terminal-server", "XTerm", "konsole", "org.wezfurlong.wezterm", "iTerm2", "Claude", "Code", "pwsh.exe"],
)
def test_terminals_and_hosts_are_off_limits_with_their_dialogs(app):
    editor = window("Terminal velocity.txt", "mousepad", 2)
    listed = [window("~", app), window("Confirm", "other", dialog=True), editor]
    assert windows.Limits((), ()).permitted(listed) == [editor]


def test_the_default_window_is_the_active_one_then_the_last_used_then_nothing():
    one, two = window("One"), window("Two", pid=2)
    assert windows.choose([one, active := window("Three", pid=3, active=True)], None, [one.key]) == active
    assert windows.choose([one, two], None, [two.key, one.key, "closed"]) == one
    assert code_of(windows.choose, [one, two], None, []) == "not_found"


def test_windows_with_one_title_are_told_apart_by_name():
    twins = [window("Notes\n[x #0000]", pid=pid) for pid in (1, 2)]
    assert code_of(windows.choose, twins, "Notes", []) == "ambiguous"
    assert [windows.choose(twins, twin.name, []) for twin in twins] == twins


@pytest.mark.parametrize(
    ("text", "parts", "pressed", "is_held"),
    [
        ("Delete 3 notes?", "button button", "Yes", True),
        ("They will be permanently removed.", "button button", "Go ahead", True),
        ("Replacing it will overwrite its contents.", "button button", "Replace", True),
        ("It will be sent to everyone.", "button button", "OK", True),
        ("Confirm the payment?", "button button", "OK", True),
        ("It will be archived.", "button button", "OK", True),
        ("Blah. " * 200 + "Wipe it?", "button", "OK", True),
        ("Erase the disk? Type its name.", "textfield button button", "OK", True),
        ("Delete 3 notes?", "button button", "_Cancel", False),
        ("Delete 3 notes?", "button button", "Don\u2019t", False),
        ("It could not be deleted.", "button", "OK", False),
        ("Date format:", "dropdown button button", "OK", False),
        ("You are signed in. Save the changes?", "button button", "Yes", False),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_dialogs_question_is_shown_to_the_gate_only_if_it_would_be_held(text, parts, pressed, is_held):
    root = tree()
    root.children = [Node("label", "", None, root, text), *(Node(role, "", None, root) for role in parts.split())]
    shown = questions.confirmed_by(pressed, window("Note", dialog=True), root, ["archive"])
    assert bool(shown) == bool(shown and matching.is_grave(shown, ["archive"])) == is_held
    assert not questions.confirmed_by(pressed, window("Note"), root, ["archive"])


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        *((f"File{mark}Save As", ["File", "Save As"]) for mark in (" > ", "->", " >> ", " → ", "/", " | ")),
        (["File > Save As"], ["File", "Save As"]),
        ('["File", "Save As"]', ["File", "Save As"]),
        ("File > /tmp/a", ["File", "/tmp/a"]),
        (["Find/Replace"], ["Find/Replace"]),
        ("Next >", ["Next >"]),
        ("[1]", ["[1]"]),
    ],
)
def test_a_path_is_split_as_it_was_meant_and_only_once(path, steps):
    assert (
        respelt("select_menu_item", {"path": path}) == respelt("select_menu_item", {"path": steps}) == {"path": steps}
    )


def test_an_inventory_lists_children_only_where_it_has_them_all():
    def item(path, parent, position, size, states=Is.VISIBLE):
        return (":1", path), None, (":1", parent), position, size, ["org.a11y.atspi.Component"], "", 0, "", [states, 0]

    whole = [item("/a", "/", 0, 2), item("/a/1", "/a", 1, 0), item("/a/0", "/a", 0, 0)]
    partial = [item("/b", "/", 1, 2), item("/b/0", "/b", 0, 0), item("/b/hidden", "/b", 1, 0, states=0)]
    known = inventory.answers(whole + partial)
    children = {path: known.get(Address(":1", path).call("Accessible.GetChildren")) for path in ("/a", "/b")}
    assert children == {"/a": [(":1", "/a/0"), (":1", "/a/1")], "/b": None}


def test_actions_are_spaced_and_then_refused():
    now = 0
    pace = Pace(lambda: now)
    assert [pace.admit() for _ in range(PER_MINUTE)][:2] == [0, GAP_SECONDS]
    assert code_of(pace.admit) == "rate_limited"
    now = 61
    assert pace.admit() == 0


@pytest.mark.parametrize(
    ("text", "chord"),
    [
        ("Ctrl+Shift+S", "ctrl shift s"),
        ("ctrl++", "ctrl +"),
        ("+", "+"),
        ("Page_Down", "pagedown"),
        ("cmd + Return", "meta enter"),
    ],
)
def test_keys_are_read_as_people_write_them(text, chord):
    assert keys.chord(text) == chord.split()


@pytest.mark.parametrize("text", ["", "ctrl+", "a+b", "hello", "ctrl+\x00"])
def test_what_is_not_a_key_is_refused(text):
    assert code_of(keys.chord, text) == "invalid_arguments"
