"""A Qt 6 window with one of each awkward control. It prints what really happens to them."""

import sys

from PyQt6 import QtWidgets as Qt


def say(*words):
    print(*words, flush=True)


def button(label, then=None):
    widget = Qt.QPushButton(label)
    widget.clicked.connect(lambda: (say("clicked", label), then and then()))
    return widget


def entry(name, text=""):
    widget = Qt.QLineEdit(text)
    widget.textChanged.connect(lambda now: say(name, now))
    widget.textEdited.connect(lambda now: say("edited", now))
    widget.returnPressed.connect(lambda: say("entered", name))
    return widget


def ask():
    say("asked")
    dialog = Qt.QDialog(window)
    dialog.setWindowTitle("Question")
    Qt.QVBoxLayout(dialog).addWidget(button("Cancel", dialog.reject))
    say("answered", dialog.exec())


def tidy():
    answer = Qt.QMessageBox.question(window, "Sure", "3 notes will be deleted.")
    say("answered", int(answer == Qt.QMessageBox.StandardButton.Yes))


def form(page):
    menu = window.menuBar().addMenu("&File")
    menu.addAction("&Ask...", ask)
    menu.addAction("Print").setEnabled(False)
    menu.addAction("&Delete file", lambda: say("chose Delete file"))
    recent = menu.addMenu("Recent")
    recent.aboutToShow.connect(lambda: (recent.clear(), recent.addAction("notes.txt", lambda: say("chose notes.txt"))))
    password = entry("Password", "hunter2-secret")
    password.setEchoMode(Qt.QLineEdit.EchoMode.Password)
    colour, subscribe, status = Qt.QComboBox(), Qt.QCheckBox("Subscribe"), Qt.QLabel("Idle")
    colour.addItems(["Red", "Green", "Erase colour", *(f"Shade {number}" for number in range(80))])
    colour.currentTextChanged.connect(lambda now: say("Colour", now))
    subscribe.toggled.connect(lambda now: say("Subscribe", now))
    locked, hidden = button("Locked"), button("Hidden")
    locked.setEnabled(False)
    page.addRow("&Name:", entry("Name"))
    page.addRow("&Password:", password)
    page.addRow("&Colour:", colour)
    for widget in (subscribe, button("Greet", lambda: status.setText("Hello")), button("Ask", ask), locked, hidden):
        page.addRow(widget)
    page.addRow(button("Tidy", tidy), status)
    hidden.hide()


def table(page):
    view = Qt.QTableWidget(10_000, 3)
    view.setHorizontalHeaderLabels(["Item", "Kind", "Size"])
    for number in range(10_000):
        for at, text in enumerate((f"item {number}", f"kind {number % 7}", str(number * 3))):
            view.setItem(number, at, Qt.QTableWidgetItem(text))
    view.itemSelectionChanged.connect(lambda: say("selected", *(item.text() for item in view.selectedItems())))
    page.addRow(button("Ping"))
    page.addRow(view)


title, *kind = sys.argv[1:]
application, window = Qt.QApplication(sys.argv[:1]), Qt.QMainWindow()
window.setWindowTitle(title)
window.setCentralWidget(Qt.QWidget())
(table if kind else form)(Qt.QFormLayout(window.centralWidget()))
window.show()
application.exec()
