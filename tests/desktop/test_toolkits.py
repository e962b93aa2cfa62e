"""Where toolkits differ or mislead. Each application prints what really happened to it."""

import re

import pytest

every_toolkit = pytest.mark.parametrize("app", ["gtk3", "gtk4", "qt6"], indirect=True)
with_menus = pytest.mark.parametrize("app", ["gtk3", "qt6"], indirect=True)


@every_toolkit
def test_a_dump_has_what_is_shown_under_its_own_label(agent, app):
    dump = agent("dump_visible", window=app.title)

    for line in ('textfield "Name:"', 'password "Password:"', 'dropdown "Colour:" = "', 'button "Locked" disabled'):
        assert f"\n{line}" in dump
    assert 'button "Greet"\n' in dump
    assert not re.search(r"Hidden|Gtk|Erase colour|\[Cut", dump)


@every_toolkit
def test_a_password_is_typed_and_never_read_out(agent, app):
    told = [agent("dump_visible", window=app.title), agent("read_text", window=app.title)]
    told.append(str(agent.refused("off_limits", "read_text", field="Password", window=app.title)))
    agent.refused("timeout", "wait_for", text="hunter2", window=app.title, timeout=0)
    told.append(agent("type_into", field="Password", text="hunter2-new", window=app.title))

    assert app.says("Password hunter2-new")
    assert "hunter2" not in "".join(told)
    assert "●" not in "".join(told), "its length is private too"


@pytest.mark.parametrize("app", ["gtk4"], indirect=True)
def test_a_masked_entry_is_not_read_out_whatever_its_label(agent, app):
    agent.refused("off_limits", "read_text", field="Key", window=app.title)
    assert 'textfield "Token:"' in agent("dump_visible", window=app.title), "it has nothing to mask yet"
    told = agent("type_into", field="Token", text="hunter2token", window=app.title)
    told += agent("dump_visible", window=app.title)

    assert app.says("Token hunter2token")
    assert 'password "Token:"' in told
    assert "hunter2" not in told


@every_toolkit
def test_a_click_reports_what_it_changed(agent, app):
    account = agent("click_button", label="greet", window=app.title)

    assert app.said() == ["clicked Greet"]
    assert account.splitlines()[1:] == ['~ label "Hello"']


@every_toolkit
def test_a_disabled_or_hidden_button_is_refused(agent, app):
    agent.refused("disabled", "click_button", label="Locked", window=app.title)
    assert agent.refused("not_found", "click_button", label="Hidden", window=app.title)["tree_complete"]
    assert app.said() == []


@pytest.mark.parametrize("app", ["gtk4"], indirect=True)
def test_a_page_is_left_out_until_shown_and_never_clicked_through_another(agent, app):
    assert "Leave Second" not in agent("dump_visible", window=app.title)
    assert '+ button "Leave Second"' in agent("click_button", label="Leave First", window=app.title)

    agent.refused("unsupported", "set_checkbox", label="Notify", window=app.title)
    assert app.said() == ["clicked Leave First"]


@every_toolkit
def test_text_is_replaced_appended_and_typed(agent, app):
    agent("type_into", field="Name", text="Zoë 😀", window=app.title)
    agent("type_into", field="name", text=" Łoś", append=True, window=app.title)
    assert agent("read_text", field="Name", window=app.title) == "Zoë 😀 Łoś"

    agent("type_into", field="Name", text="Añb €!", keystrokes=True, window=app.title)
    assert app.said()[-1] == "Name Añb €!"
    assert ("edited Añb €!" in app.said()) == (app.title == "qt6 form"), "Qt tells this only of real typing"


@every_toolkit
def test_a_checkbox_is_toggled_only_when_it_differs(agent, app):
    agent("set_checkbox", label="Subscribe", window=app.title)
    assert "already" in agent("set_checkbox", label="Subscribe", checked=True, window=app.title)
    agent("set_checkbox", label="Subscribe", checked=False, window=app.title)

    assert app.said() == ["Subscribe True", "Subscribe False"]


@every_toolkit
def test_a_dropdown_takes_an_option_and_closes_after_a_miss(agent, app):
    missed = agent.refused("not_found", "select_dropdown", label="Colour", option="Greenish blue", window=app.title)
    assert "Green" in [each["label"] for each in missed["candidates"]]

    agent("select_dropdown", label="Colour", option="Green", window=app.title)
    assert app.said() == ["Colour Green"]
    assert agent("read_text", field="Colour", window=app.title) == "Green"


@pytest.mark.parametrize("app", ["qt6"], indirect=True)
def test_an_option_out_of_view_is_scrolled_to(agent, app):
    agent("select_dropdown", label="Colour", option="Shade 70", window=app.title)
    assert app.said() == ["Colour Shade 70"]


@every_toolkit
def test_a_modal_dialog_is_usable_and_what_is_behind_it_is_not(agent, app):
    account = agent("click_button", label="Ask", window=app.title)
    assert re.search(r'Opened: Question .* \(modal\)\n button "Cancel"', account)

    behind = agent.refused("behind_dialog", "set_checkbox", label="Subscribe", window=app.title)
    assert behind["candidates"][0].startswith("Question")
    assert "Closed: Question" in agent("click_button", label="Cancel", window="Question")
    assert app.says("answered 0")
    assert not any("Subscribe" in line for line in app.said())


@pytest.mark.parametrize("app", ["qt6"], indirect=True)
def test_a_menu_item_that_never_answers_is_chosen_once(agent, app):
    assert "Opened: Question" in agent("select_menu_item", path=["File", "Ask"], window=app.title)
    agent("click_button", label="Cancel", window="Question")

    assert app.says("answered 0")
    assert app.said().count("asked") == 1


@pytest.mark.parametrize(
    ("app", "path", "chosen"),
    [
        ("gtk3", ["file", "Export", "As PDF"], "As PDF"),
        ("gtk3", "File > Open...", "Open…"),
        ("qt6", ["File", "Recent", "notes.txt"], "notes.txt"),
    ],
    indirect=["app"],
)
def test_menus_are_followed_whether_padded_nested_or_filled_late(agent, app, path, chosen):
    agent("select_menu_item", path=path, window=app.title, read_back=False)
    assert app.says(f"chose {chosen}")


@with_menus
def test_a_menu_that_fails_gives_the_keyboard_back(agent, app, stage):
    other = stage.shared("gtk4")
    agent.refused("disabled", "select_menu_item", path=["File", "Print"], window=app.title)
    assert "Print" in agent.refused("ambiguous", "select_menu_item", path=["File"], window=app.title)["candidates"]

    agent("type_into", field="Name", text=app.title, keystrokes=True, window=other.title)
    assert other.said()[-1] == f"Name {app.title}"
    assert app.said() == []


@every_toolkit
def test_a_window_is_focused_and_becomes_the_default(agent, app):
    agent("focus_window", title=app.title)

    assert [line.split(" [")[0] for line in agent("list_windows").splitlines() if "active" in line] == [app.title]
    assert agent("dump_visible").startswith(f"window {app.title} [")


@pytest.mark.parametrize("app", ["qt6"], indirect=True)
def test_a_window_that_is_slow_to_admit_losing_the_focus_is_not_the_default(agent, app, fresh):
    other = fresh("gtk3", "Front", "red")
    for _ in range(3):
        agent("focus_window", title=app.title)
        agent("focus_window", title=other.title)
        assert agent("dump_visible").startswith("window Front [")


def test_a_control_gets_a_moment_to_be_enabled_or_shown_after_an_action(agent, fresh):
    app = fresh("gtk3", "Wizard", "wizard")
    for label in ("Start", "Next", "Finish"):
        agent("click_button", label=label, read_back=False)

    assert app.says("clicked Finish")
    assert app.said() == ["clicked Start", "clicked Next", "clicked Finish"]


def test_the_first_look_at_an_application_is_as_full_as_later_ones(agent, fresh):
    """A toolkit's own cache of its tree would not be."""
    fresh("gtk4", "Cold", wait=False)
    agent("wait_for", label="Cold", role="window", timeout=60)
    first = agent("dump_visible", window="Cold", role="button")
    assert all(f'"{label}"' in first for label in ("Greet", "Ask", "Locked"))


@pytest.mark.parametrize("toolkit", ["gtk3", "gtk4"])
def test_switches_tabs_placeholders_and_expanders_go_by_what_a_person_reads(agent, fresh, toolkit):
    app = fresh(toolkit, "Settings", "settings")
    assert "Search mail" not in agent("dump_visible"), "that is on a page behind"
    agent("set_checkbox", field="Wi-Fi", value=True)
    agent("click_button", label="Advanced")
    agent("type_into", label="Search mail", text="x")
    assert '+ button "Inner"' in agent("click_button", label="More")
    assert '- button "Inner"' in agent("click_button", label="More")
    assert app.said() == ["Wi-Fi True"]
    if toolkit == "gtk4":  # whose submenus slide over their menu
        agent("select_menu_item", path="File/Export/As PDF", read_back=False)
        assert app.says("chose As PDF")


@pytest.mark.parametrize("toolkit", ["gtk3", "qt6"])
def test_a_huge_table_is_read_by_range_and_stays_responsive(agent, fresh, toolkit):
    app = fresh(toolkit, "Stock", "table")
    start = agent("dump_visible")
    assert re.search(r"rows 1-25 of 10000\n columns: Item \| Kind \| Size\n row 1( selected)?: item 0 \|", start)
    assert "[Cut" in start
    assert not agent.refused("not_found", "click_button", label="item 9000")["tree_complete"]

    assert " row 9999: item 9998 | kind 2 | 29994\n row 10000:" in agent("dump_visible", first_row=9999)
    agent("dump_visible", first_row=40, rows=5)
    agent("click_button", label="item 41")
    agent("click_button", label="Ping", read_back=False)
    assert app.says("clicked Ping")
    assert app.said()[-2] == "selected item 41"


def test_the_pointer_lands_true_on_a_dense_screen(agent, fresh):
    app = fresh("gtk4", "Dense", env={"GDK_SCALE": "2"})
    agent("set_checkbox", label="Subscribe")
    agent("select_dropdown", option="Green")
    assert app.said() == ["Subscribe True", "Colour Green"]
