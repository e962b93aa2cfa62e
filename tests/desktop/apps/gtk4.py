"""A GTK 4 window with one of each awkward control. It prints what really happens to them."""

import sys

import gi

gi.require_version("Gtk", "4.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402


def say(*words):
    print(*words, flush=True)


def button(label, then=None, **properties):
    widget = Gtk.Button(label=label, **properties)
    widget.connect("clicked", lambda _: (say("clicked", label), then and then()))
    return widget


def labelled(text, widget):
    box = Gtk.Box(spacing=4)
    box.append(Gtk.Label(label=text, mnemonic_widget=widget))
    box.append(widget)
    return box


def entry(name, widget):
    widget.connect("changed", lambda _: say(name, widget.get_text()))
    widget.connect("activate", lambda _: say("entered", name))
    return labelled(f"{name}:", widget)


def ask():
    dialog = Gtk.Dialog(title="Question", transient_for=window, modal=True)
    dialog.add_buttons("Cancel", 0)
    dialog.connect("response", lambda _, answer: (say("answered", answer), dialog.destroy()))
    dialog.present()


def tidy():
    dialog = Gtk.MessageDialog(transient_for=window, modal=True, title="Sure", text="3 notes will be deleted.")
    dialog.add_buttons("_No", 0, "_Yes", 1)
    dialog.connect("response", lambda _, answer: (say("answered", answer), dialog.destroy()))
    dialog.present()


def form():
    subscribe, status = Gtk.CheckButton(label="Subscribe"), Gtk.Label(label="Idle")
    subscribe.connect("toggled", lambda _: say("Subscribe", subscribe.get_active()))
    colour = Gtk.DropDown.new_from_strings(["Red", "Green", "Erase colour"])
    colour.connect("notify::selected", lambda *_: say("Colour", colour.get_selected_item().get_string()))
    pages = Gtk.Stack()
    for name, other in (("First", "Second"), ("Second", "First")):
        content = Gtk.Box()
        content.append(button(f"Leave {name}", lambda other=other: pages.set_visible_child_name(other)))
        content.append(Gtk.CheckButton(label="Notify") if name == "First" else button("Delete page"))
        content.set_homogeneous(True)
        pages.add_named(content, name)
    return [
        entry("Name", Gtk.Entry()),
        entry("Password", Gtk.PasswordEntry(text="hunter2-secret")),
        entry("PIN", Gtk.Entry(visibility=False, text="hunter2-pin")),
        entry("Key", Gtk.Entry(visibility=False, text="●●hunter2")),
        entry("Token", Gtk.Entry(visibility=False)),
        labelled("Colour:", colour),
        subscribe,
        button("Greet", lambda: status.set_label("Hello")),
        button("Ask", ask),
        button("Tidy", tidy),
        button("Locked", sensitive=False),
        button("Hidden", visible=False),
        Gtk.Entry(),
        pages,
        status,
    ]


def settings():
    bar, file, export, actions = Gio.Menu(), Gio.Menu(), Gio.Menu(), Gio.SimpleActionGroup()
    export.append("As PDF", "file.pdf")
    file.append_submenu("Export", export)
    bar.append_submenu("File", file)
    actions.add_action(pdf := Gio.SimpleAction(name="pdf"))
    pdf.connect("activate", lambda *_: say("chose As PDF"))
    window.insert_action_group("file", actions)
    book, switch, line = Gtk.Notebook(), Gtk.Switch(), Gtk.Box()
    switch.connect("notify::active", lambda *_: say("Wi-Fi", switch.get_active()))
    line.append(Gtk.Label(label="Wi-Fi"))
    line.append(switch)
    book.append_page(line, Gtk.Label(label="General"))
    book.append_page(Gtk.Entry(placeholder_text="Search mail"), Gtk.Label(label="Advanced"))
    return [Gtk.PopoverMenuBar(menu_model=bar), book, Gtk.Expander(label="More", child=button("Inner"))]


window, page = Gtk.Window(title=sys.argv[1]), Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for widget in settings() if sys.argv[2:] else form():
    page.append(widget)
window.set_child(page)
window.present()
GLib.MainLoop().run()
