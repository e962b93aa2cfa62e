"""The Windows and macOS backend, through xa11y's Linux one."""

import asyncio
import threading

import pytest
import xa11y
from pcmcp_desktop.model import DesktopError
from pcmcp_desktop.portable.calling import Caller

from tests.desktop.rig import connect


@pytest.fixture(scope="module")
def portable(stage, tmp_path_factory):
    env = stage.desktop.environment() | {"PCMCP_DESKTOP_BACKEND": "xa11y"}
    with connect(tmp_path_factory.mktemp("portable"), env) as agent:
        yield agent


def test_it_reads_and_operates_a_form(portable, fresh):
    app = fresh("gtk3", "Portable", "brief")
    dump = portable("dump_visible")
    assert 'textfield "Name:"\npassword "Password:"\n' in dump
    assert "Hidden" not in dump

    portable("focus_window", title=app.title)
    assert portable.start("computer_screenshot", window=app.title).result().content[1].mime_type == "image/png"
    portable("type_into", field="Name", text="a", keystrokes=True)
    portable("computer_key", key="enter")
    assert app.says("entered Name")
    assert app.said() == ["Name a", "entered Name"]
    app.forget()

    assert '~ label "Hello"' in portable("click_button", label="Greet")
    portable("type_into", field="Name", text="Zoë")
    portable("set_checkbox", label="Subscribe")
    portable("select_dropdown", label="Colour", option="Green")
    portable("select_menu_item", path=["File", "Export", "As PDF"], read_back=False)
    portable.refused("disabled", "click_button", label="Locked")

    assert app.says("chose As PDF")
    assert app.said()[-4:] == ["Name Zoë", "Subscribe True", "Colour Green", "chose As PDF"]


@pytest.mark.parametrize("app", ["gtk4"], indirect=True)
def test_it_reads_no_password_although_xa11y_does(portable, app):
    dump = portable("dump_visible", window=app.title)
    assert 'password "Password:"\npassword "PIN:"\n' in dump
    assert "hunter2-" not in dump


def test_it_leaves_a_huge_table_unread(portable, fresh):
    fresh("gtk3", "Stock", "table")
    assert "[Cut" in portable("dump_visible", window="Stock")


def test_a_call_that_hangs_or_lacks_permission_ends_in_advice():
    def refuse():
        raise xa11y.PermissionDeniedError("not trusted")

    async def errors():
        call, never = Caller(), threading.Event()
        for work in (never.wait, refuse):
            with pytest.raises(DesktopError) as raised:
                await call(work, 0.05 if work is not refuse else 10)
            yield raised.value.code
        never.set()
        call.close()

    async def collect():
        return [code async for code in errors()]

    assert asyncio.run(collect()) == ["not_responding", "no_desktop"]
