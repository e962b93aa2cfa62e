"""An Android app, driven through a stand-in for adb. No device or emulator is used."""

import json
import sys

import pytest

from tests.apps.rig import HERE, opened

PACKAGE = "org.example.notes"


def view(widget, identity="", text="", **more):
    own = {"resource-id": f"{PACKAGE}:id/{identity}"} if identity else {}
    return {"class": f"android.widget.{widget}", "text": text, **own, **more}


VIEWS = [
    view("EditText", "title", "Old title"),
    view("CheckBox", "pinned", "Anheften", checkable="true", checked="false"),
    view("Button", "save", "SPEICHERN"),
    view("Button", "delete", "DELETE NOTE"),
    view("ImageButton", "extra", **{"content-desc": "Wipe all"}),
    view("ImageView", opens=True, **{"content-desc": "More options"}),
    view("Spinner", "colour", opens=True),
    view("TextView", text="Archive 3 notes", hidden=True),
    view("TextView", text="Red", hidden=True),
    view("EditText", "pin", "1234", password="true"),
]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("android")
    (folder / "adb").write_text(f"#!{sys.executable} -IS\n{(HERE / 'stand_in_adb.py').read_text()}")
    (folder / "adb").chmod(0o755)
    with opened(folder, environment={"ADB": str(folder / "adb")}) as rig:
        rig.add(HERE / "notes", "--device", "emulator-5554")
        yield rig


@pytest.fixture
def device(rig):
    path = rig.site.folder / "device.json"

    def state(**changes):
        path.write_text(json.dumps(now := json.loads(path.read_text()) | changes))
        return now

    path.write_text(json.dumps({"package": PACKAGE, "views": VIEWS, "commands": [], "tapped": []}))
    return state


def test_a_script_finds_each_view_in_the_live_hierarchy(rig, device):
    typed = "50%s off; $(reboot) & 'more'"
    script = f"""
        nav "MainActivity"
        fill "Title" "{typed}"
        assert_value "Title" "{typed}"
        check "Don't let it sink"
        check "Don't let it sink"
        click "Save note"
        click "Archive 3 notes"
        select "Colour" "Red"
        key "Back"
        """
    rig("ui_script", app="notes", script=script)
    state = device()
    assert state["tapped"] == ["title", "pinned", "save", "More options", "Archive 3 notes", "colour", "Red"]
    assert state["views"][0]["text"] == typed
    assert ["am", "start", "-W", "-n", f"{PACKAGE}/{PACKAGE}.MainActivity"] in state["commands"]
    assert ["input", "keyevent", "KEYCODE_BACK"] in state["commands"]


def test_nothing_is_tapped_in_doubt(rig, device):
    rig.refused("approval_required", "notes#delete_note")
    assert 'would press "Wipe all"' in rig.failure("notes#extra")
    assert "only printable ASCII" in rig.failure("notes#title('Zoë')")
    device(package="com.example.bank")
    assert "com.example.bank, which is not this app" in rig.failure("notes#save_note")
    assert "not this app" in rig.failure("notes#key(Enter)")
    assert device()["tapped"] == []


def test_the_screen_is_read_without_its_passwords_even_where_the_dump_needs_a_file(rig, device):
    device(has_no_tty=True)
    shown = rig("notes#screen")
    assert 'checkbox "Anheften" = "false"' in shown
    assert "1234" not in shown


def test_a_missing_device_is_explained(rig, device):
    device(offline=True)
    assert "adb failed: adb: no devices/emulators found" in rig.failure("notes#save_note")
