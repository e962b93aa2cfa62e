"""Everyday work in three real applications, one of each toolkit."""


def test_a_note_is_typed_in_mousepad_and_saved_through_its_dialog(agent, fresh, tmp_path):
    fresh("mousepad", "--disable-server", title="mousepad")
    note, saved = "Dear Zoë,\n\tit is 5 € — “or less”.\n", tmp_path / "note.txt"
    agent("type_into", text=note)
    assert agent("read_text", field="textfield") == note

    assert "Opened: Save As" in agent("select_menu_item", path=["File", "Save As"])
    agent("type_into", field="Name", text=str(saved))
    agent("click_button", label="Save")
    agent("wait_for", window="note.txt")

    assert saved.read_text() == note


def test_gnome_calculator_computes(agent, fresh):
    fresh("gnome-calculator", title="Calculator")
    for key in ("7", "7", "*"):  # a second press before the first has taken effect would be lost
        agent("click_button", label=key, read_back=False)
    assert '= "77×3"' in agent("click_button", label="3")
    agent("click_button", label="=")
    assert "Found" in agent("wait_for", text="231", role="textfield", window="Calculator")
    agent("type_into", text="2^10")
    assert '"1024"' in agent("click_button", label="=")

    assert "Opened: Preferences" in agent("select_menu_item", path="Primary menu > Preferences")
    assert "No Results Found" not in agent("dump_visible"), "that is on a page behind"


def test_featherpad_edits_through_its_menus(agent, fresh, tmp_path):
    (file := tmp_path / "fruit.txt").write_text("pear\n")
    fresh("featherpad", "--standalone", file, title="fruit.txt")
    agent("wait_for", text="pear")
    agent("type_into", text="apple", append=True)
    agent.refused("disabled", "select_menu_item", path=["Edit", "To Upper Case"])

    agent("select_menu_item", path=["Edit", "Select All"])
    assert "PEAR" in agent("select_menu_item", path=["Edit", "To Upper Case"])
    agent("set_checkbox", label="Match Case")
    agent.refused("approval_required", "select_menu_item", path=["Edit", "Delete"])
    agent("select_menu_item", path=["Options", "Preferences"])
    assert '"Tab position:" to "South"' in agent("select_dropdown", label="Tab position", option="South")
    agent("click_button", label="Close")
    assert 'button "Save" disabled' in agent("click_button", label="Save")

    assert file.read_text().split() == ["PEAR", "APPLE"]
