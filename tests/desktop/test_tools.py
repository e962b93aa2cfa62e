"""What the tools do with twins, misses, waiting and canvases."""

import base64
import io
import os
import re
import signal
import struct
import zlib

import psutil

from tests.desktop.rig import APPS
from tests.support.desktop import SYSTEM_PYTHON


def test_twins_are_never_guessed_between(agent, app):
    twins = agent.refused("ambiguous", "click_button", label="Edit", window=app.title)["candidates"]
    assert [twin["in"] for twin in twins] == ["Billing", "Shipping"]
    assert f'button "Edit" {twins[1]["ref"]}' in agent("dump_visible", window=app.title)

    agent("click_button", label="Edit", ref=twins[1]["ref"], window=app.title, read_back=False)
    assert app.says("clicked Edit Shipping")
    assert app.said() == ["clicked Edit Shipping"]


def test_a_slip_is_forgiven_and_reported(agent, app):
    assert '"Later" (the nearest to "Ltaer")' in agent("click_button", label="Ltaer", window=app.title, read_back=False)
    assert f'label "Finished" in {app.title}' in agent("wait_for", label="Finished")


def test_a_dump_can_be_narrowed_and_says_when_it_is_cut(agent, app):
    assert len(agent("dump_visible", within="Billing", window=app.title).splitlines()) == 3
    assert ' menuitem "Print" disabled' in agent("dump_visible", within="File", window=app.title)
    assert agent("dump_visible", role="check box", window=app.title).count("\n") == 2
    assert re.search(r"\[Cut: \d+ more lines", agent("dump_visible", max_nodes=3, window=app.title))


def test_a_tree_beyond_the_budget_is_cut_and_its_parts_can_be_read(agent, fresh):
    fresh("gtk3", "Crowd", "crowd")
    assert "[Cut: the window is too large" in agent("dump_visible", role="group")
    assert '"Last 1499"' in agent("dump_visible", within="Last", max_nodes=2500)


def test_a_long_text_is_read_in_pages(agent, app):
    words = "word " * 5000
    agent("type_into", field="Name", text=words, window=app.title)
    first, last = (agent("read_text", field="Name", page=page, window=app.title).split("\n[Page") for page in (1, 2))
    agent("type_into", field="Name", text="", window=app.title)
    assert first[0] + last[0] == words


def test_a_field_that_changes_the_text_is_reported(agent, app):
    assert 'it holds "1234"' in agent("type_into", field="Code", text="123456", window=app.title)


def test_a_caption_beside_a_field_is_its_label_and_a_number_is_committed(agent, app):
    assert agent("read_text", field="Town", window=app.title) == "Ely"
    agent("type_into", field="Copies", text="3", window=app.title)
    assert app.said() == ["Copies 3"]


def test_a_field_is_not_a_way_to_press_enter(agent, app):
    agent("click_button", label="Name", role="textfield", window=app.title, read_back=False)
    agent.refused("invalid_arguments", "type_into", field="Name", text="a\n", keystrokes=True, window=app.title)
    agent.refused("ambiguous", "type_into", text="which?", window=app.title)
    assert app.said() == []


def test_a_button_is_not_pressed_to_see_whether_it_is_a_menu(agent, app):
    agent.refused("not_found", "select_menu_item", path=["Greet", "Loudly"], window=app.title)
    agent.refused("not_found", "select_menu_item", path=["File", "Open", "Recent"], window=app.title)
    assert app.said() == []


def test_calls_at_once_all_get_their_answers(agent, app):
    waiting = agent.start("wait_for", text="third", window=app.title)
    dumps = [agent.start("dump_visible", window=app.title) for _ in range(8)]
    agent("type_into", field="Name", text="third", window=app.title)
    assert not any(call.result().is_error for call in (waiting, *dumps))


def test_waiting_ends_in_time_and_can_be_for_absence(agent, app):
    missed = agent.refused("timeout", "wait_for", label="Greeet", window=app.title, timeout=0.1)
    assert missed["candidates"][0]["label"] == "Greet"
    agent.refused("timeout", "wait_for", label="Greet", gone=True, timeout=0)
    assert agent("wait_for", window="No such window", gone=True).startswith("Gone")


def test_a_remembered_control_is_checked_before_it_is_pressed(agent, app):
    agent("click_button", label="Once", window=app.title, read_back=False)
    assert app.says("clicked Once")
    agent.refused("not_found", "click_button", label="Once", window=app.title, read_back=False)


def test_a_control_that_is_scrolled_away_can_be_reached(agent, app):
    assert 'button "Far" offscreen' in agent("dump_visible", window=app.title)
    agent("click_button", label="Far", window=app.title, read_back=False)
    assert app.says("clicked Far")


def test_a_canvas_is_seen_and_clicked(agent, app):
    agent("focus_window", title=app.title)
    caption, picture = agent.start("computer_screenshot", window=app.title).result().content
    width, height, x, y = map(int, re.search(r"(\d+)x(\d+), .* x=(\d+), y=(\d+)", caption.text).groups())
    assert pixels(picture)[:2] == (width, height)

    agent("computer_click", x=x + 50, y=y + height - 30, button="right")
    assert re.fullmatch(r"canvas (49|50) \d+ 3", *app.said())


def test_the_keyboard_types_and_presses(agent, app):
    agent("click_button", label="Name", role="textfield", window=app.title, read_back=False)
    agent("computer_key", key="Ctrl+A", window=app.title)
    agent("computer_type", text="Hi, 世界\n", window=app.title)
    assert app.says("entered Name")
    assert app.said()[-2] == "Name Hi, 世界"
    agent.refused("invalid_arguments", "computer_key", key="hyper+x", window=app.title)


def test_a_screenshot_hides_what_is_off_limits(agent, fresh, stage):
    fresh("gtk3", "Painted", "red")
    assert b"\xff\0\0" * 50 in pixels(agent.start("computer_screenshot").result().content[1])[2]

    assert "now off limits" in agent("click_button", label="Go private")
    assert b"\xff\0\0" * 50 not in pixels(agent.start("computer_screenshot").result().content[1])[2]


def test_a_launch_takes_words_and_no_shell(agent):
    title = "a; $(b) `c`"
    account = agent("computer_launch", argv=[SYSTEM_PYTHON, str(APPS / "gtk3.py"), title])
    pid = int(re.search(r"process (\d+)", account)[1])
    try:
        agent("wait_for", window=title, timeout=60)
        assert os.getpid() not in [each.pid for each in psutil.Process(pid).parents()], "it must outlive the gateway"
    finally:
        os.kill(pid, signal.SIGKILL)
    agent.refused("not_found", "computer_launch", argv=["mousepad --help"])


def pixels(picture):
    png = io.BytesIO(base64.b64decode(picture.data)[8:])
    chunks = {}
    while size := png.read(4):
        chunk = png.read(int.from_bytes(size) + 4)
        assert int.from_bytes(png.read(4)) == zlib.crc32(chunk)
        chunks[chunk[:4]] = chunk[4:]
    return *struct.unpack(">II", chunks[b"IHDR"][:8]), zlib.decompress(chunks[b"IDAT"])
