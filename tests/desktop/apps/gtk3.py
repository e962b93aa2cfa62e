"""A GTK 3 window with one of each awkward control. It prints what really happens to them."""

import subprocess
import sys

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Atk, GLib, Gtk  # noqa: E402


def say(*words):
    print(*words, flush=True)


def button(label, then=None, said=None):
    widget = Gtk.Button.new_with_mnemonic(label)
    widget.connect("clicked", lambda _: (say("clicked", said or label), then and then()))
    return widget


def row(*widgets):
    box = Gtk.Box(spacing=4)
    for widget in widgets:
        box.add(widget)
    return box


def labelled(text, widget):
    return row(Gtk.Label(label=text, mnemonic_widget=widget), widget)


def entry(name, **properties):
    widget = Gtk.Entry(**properties)
    widget.connect("changed", lambda _: say(name, widget.get_text()))
    widget.connect("activate", lambda _: say("entered", name))
    return labelled(f"{name}:", widget)


def check(label):
    widget = Gtk.CheckButton(label=label)
    widget.connect("toggled", lambda _: say(label, widget.get_active()))
    return widget


def ask():
    dialog = Gtk.Dialog(title="Question", transient_for=window, modal=True)
    dialog.add_buttons("Cancel", 0, "Delete all", 1)
    dialog.set_default_response(1)
    say("answered", dialog.run())
    dialog.destroy()


def tidy():
    dialog = Gtk.MessageDialog(transient_for=window, modal=True, title="Sure", text="3 notes will be deleted.")
    dialog.add_buttons("_No", 0, "_Yes", 1)
    say("answered", dialog.run())
    dialog.destroy()


def menu(label, *items):
    top, below = Gtk.MenuItem(label=label), Gtk.Menu()
    for item in items:
        if isinstance(item, str):
            item = Gtk.MenuItem(label=item)
            item.connect("activate", lambda chosen: say("chose", chosen.get_label().strip()))
        below.add(item)
    top.set_submenu(below)
    return top


def form():
    bar = Gtk.MenuBar()
    bar.add(
        menu("File", "Open…    ", menu("Export", "As PDF"), "Delete file", Gtk.MenuItem(label="Print", sensitive=False))
    )
    colour = Gtk.ComboBoxText()
    for option in ("Red", "Green", "Erase colour"):
        colour.append_text(option)
    colour.set_active(0)
    colour.connect("changed", lambda _: say("Colour", colour.get_active_text()))
    locked, hidden, status = button("Locked"), button("Hidden"), Gtk.Label(label="Idle")
    locked.set_sensitive(False)
    hidden.set_no_show_all(True)
    twins = [Gtk.Frame(label=name, child=button("Edit", said=f"Edit {name}")) for name in ("Billing", "Shipping")]
    once, cross = button("Once", lambda: once.hide()), button("✕")
    cross.get_accessible().set_description("Delete row")
    below = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    below.add(Gtk.Box(height_request=500))
    below.add(button("Far"))
    grid, copies = Gtk.Grid(column_spacing=4), Gtk.SpinButton.new_with_range(1, 9, 1)
    copies.connect("value-changed", lambda _: say("Copies", copies.get_value_as_int()))
    for at, widget in enumerate((Gtk.Label(label="Town"), Gtk.Entry(text="Ely"), Gtk.Label(label="Copies"), copies)):
        grid.attach(widget, at % 2, at // 2, 1, 1)
    canvas = Gtk.DrawingArea(height_request=60, can_focus=True)
    canvas.get_accessible().set_name("Sketch")
    canvas.add_events(256)  # button presses
    canvas.connect("button-press-event", lambda _, event: say("canvas", int(event.x), int(event.y), event.button))
    return [
        bar,
        entry("Name"),
        entry("Password", visibility=False, text="hunter2-secret"),
        entry("Code", max_length=4),
        labelled("Colour:", colour),
        row(check("Subscribe"), check("Remove backups")),
        row(button("Greet", lambda: status.set_label("Hello")), button("Ask", ask), locked, hidden, status),
        row(button("_Delete…"), button("Dеlete draft"), button("Archive"), button("Vanish", lambda: window.destroy())),
        row(button("Later", lambda: GLib.timeout_add(400, status.set_label, "Finished")), *twins),
        grid,
        row(once, cross, button("Tidy", tidy)),
        Gtk.ScrolledWindow(child=below),
        canvas,
    ]


def settings():
    book, switch = Gtk.Notebook(), Gtk.Switch()
    switch.connect("notify::active", lambda *_: say("Wi-Fi", switch.get_active()))
    book.append_page(row(Gtk.Label(label="Wi-Fi"), switch), Gtk.Label(label="General"))
    book.append_page(Gtk.Entry(placeholder_text="Search mail"), Gtk.Label(label="Advanced"))
    return [book, Gtk.Expander(label="More", child=button("Inner"))]


def wizard():
    """Each step is ready a moment after the one before."""
    last = button("Finish")
    last.set_no_show_all(True)
    following = button("Next", lambda: GLib.timeout_add(250, last.show))
    following.set_sensitive(False)
    return [button("Start", lambda: GLib.timeout_add(250, following.set_sensitive, True)), following, last]


def brief():
    """xa11y takes a second over each read of the whole form."""
    return form()[:7]


def table():
    store = Gtk.ListStore(str, str, str)
    for number in range(10_000):
        store.append([f"item {number}", f"kind {number % 7}", str(number * 3)])
    view = Gtk.TreeView(model=store, fixed_height_mode=True)
    for at, title in enumerate(("Item", "Kind", "Size")):
        column = Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=at)
        column.set_sizing(Gtk.TreeViewColumnSizing.FIXED)
        column.set_fixed_width(120)
        view.append_column(column)
    view.get_selection().connect("changed", lambda chosen: say("selected", store[chosen.get_selected()[1]][0]))
    return [button("Ping"), Gtk.ScrolledWindow(child=view, height_request=300, width_request=400)]


def red():
    paint, style = Gtk.Box(height_request=100, width_request=300), Gtk.CssProvider()
    style.load_from_data(b"* { background: #f00 }")
    paint.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
    return [button("Go private", lambda: window.set_title("Private")), paint]


def terminal():
    pane = Gtk.DrawingArea(height_request=100)
    pane.get_accessible().set_role(Atk.Role.TERMINAL)
    return [button("Greet"), pane]


def crowd():
    frames = [Gtk.Frame(label=name, child=Gtk.Fixed()) for name in ("First", "Last")]
    for frame in frames:
        for number in range(1500):
            frame.get_child().put(Gtk.Label(label=f"{frame.get_label()} {number}"), 0, 0)
    return frames


def host(*command):
    return [button("Run", lambda: subprocess.Popen(command))]


title, kind, *words = sys.argv[1:] if sys.argv[2:] else (sys.argv[1], "form")
window, page = Gtk.Window(title=title), Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
pages = (form, settings, wizard, brief, table, red, terminal, crowd, host)
for widget in {each.__name__: each for each in pages}[kind](*words):
    page.add(widget)
window.add(page)
window.connect("destroy", Gtk.main_quit)
window.show_all()
Gtk.main()
