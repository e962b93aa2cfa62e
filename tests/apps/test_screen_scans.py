"""Reading React apps and Android resources, and choosing between the adapters."""

import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_apps import sources
from pcmcp_apps.model import AppError
from pcmcp_apps.scanning import ADAPTERS, scan

from tests.apps.rig import HERE, npm_package, written


def labels(found):
    return {element.name: (element.kind, element.label) for element in found.elements}


def react(tmp_path, source, **more):
    return scan(written(tmp_path, {"src/App.tsx": source, **more}))


def test_a_react_app():
    found = scan(HERE / "board")
    assert labels(found) == {
        "home_page": ("route", "/"),
        "tasks_number_page": ("route", "/tasks/{number}"),
        "settings_page": ("route", "/settings"),
        "tasks": ("link", "Tasks"),
        "settings": ("link", "Settings"),
        "title": ("field", "Title"),
        "priority": ("select", "Priority"),
        "add_task": ("button", "Add task"),
        "finish_title": ("checkbox", "Finish {title}"),
        "escalate": ("button", "Escalate"),
        "delete_title": ("button", "Delete {title}"),
        "display_name": ("field", "Display name"),
        "save_close": ("button", "Save & close"),
        "go_light": ("button", "Go light"),
        "go_dark": ("button", "Go dark"),
        "extra": ("button", ""),
        "reason": ("field", "Reason"),
        "remove_account": ("button", "Remove account"),
    }
    by_name = {element.name: element for element in found.elements}
    assert (by_name["priority"].choices, by_name["reason"].screens) == (("Low", "High"), ("/settings",))
    assert by_name["tasks"].screens == ("/", "/tasks/{number}", "/settings")
    assert found.unresolved == (
        "src/pages/Settings.jsx:16: this button has no label that is known before the app runs",
    )


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<TextField label="Email" />', ("field", "Email")),
        ('<Form.Item label="Age"><Input /></Form.Item>', ("field", "Age")),
        ('<div><label>City</label><input name="c" /></div>', ("field", "City")),
        ('<><h2 id="t">Notes</h2><textarea aria-labelledby="t" /></>', ("field", "Notes")),
        ('<label><input type="checkbox" /> Remember me</label>', ("checkbox", "Remember me")),
        ('<label><input type="radio" name="r" /> Monthly</label>', ("button", "Monthly")),
        ('<IconButton aria-label="Close"><X /></IconButton>', ("button", "Close")),
        ('<button><img alt="Search" /><i aria-hidden="true">icon</i></button>', ("button", "Search")),
        ("<div onClick={go}>Open it</div>", ("button", "Open it")),
        ("<Wide>Styled</Wide>", ("button", "Styled")),
        ("<button>{TEXT.go + ' on'}</button>", ("button", "Go on")),
        ("<button>{t('cart.add', {n})}</button>", ("button", "Add {count} to cart")),
        ("<button>{'It\\'s'}&nbsp;{/* no */}\n  fine</button>", ("button", "It's fine")),
        ("<Shared caption='Via an alias' />", ("button", "Via an alias")),
        ("<a href={row.url}>{row.name}</a>", ("link", "{name}")),
        ('<div><span>Password</span><input type="password" /></div>', ("field", "Password")),
        ("Object.entries(TEXT).map(([id, said]) => <a href={id}>{said.toUpperCase()}</a>)", ("link", "GO")),
        ("({ a: <button>One view</button> })[useMode()]", ("button", "One view")),
        ("<button>{Words.Stop}</button>", ("button", "Stop it")),
        ("React.createElement('button', null, 'By hand')", ("button", "By hand")),
        ("(() => { let kept; if (n) kept = <button>Kept</button>; return kept; })()", ("button", "Kept")),
        ("(() => { for (const n of all) rows.push(<button>Row {n}</button>); return rows; })()", ("button", "Row {n}")),
    ],
)
def test_how_controls_are_labelled(tmp_path, markup, expected):
    source = f"""
        import {{ Shared }} from "@/kit";
        const Wide = styled.button`width: 100%`, TEXT = {{ go: "Go" }} as const;
        enum Words {{ Stop = "Stop it" }}
        export default function App() {{ return <main>{{{markup}}}</main>; }}
        """
    more = {
        "src/kit/index.ts": 'export * from "./Shared";',
        "src/kit/Shared.jsx": "export const Shared = memo(({ caption }) => caption && <button>{caption}</button>);",
        "public/locales/en/app.json": '{"cart": {"add": "Add {{count}} to cart"}}',
    }
    assert expected in labels(react(tmp_path, source, **more)).values()


@pytest.mark.parametrize(
    ("router", "prefix"), [("createBrowserRouter", ""), ("createHashRouter", "/#")], ids=["history", "hash"]
)
def test_routes_written_as_objects(tmp_path, router, prefix):
    source = f"""
        class Old extends React.Component {{ render() {{ return <button>{{this.props.text}}</button>; }} }}
        const router = {router}([{{ path: "/shop", children: [
            {{ path: ":id", element: <Old text="Wish" /> }}, {{ path: computed(), element: <p /> }}] }}]);
        createRoot(node).render(<RouterProvider router={{router}} />);
        """
    found = react(tmp_path, source)
    assert [(each.label, each.screens) for each in found.elements] == [
        (f"{prefix}/shop", ()),
        (f"{prefix}/shop/{{id}}", ()),
        ("Wish", (f"{prefix}/shop/{{id}}",)),
    ]
    assert found.unresolved == ("src/App.tsx:4: the path of this route is computed when the app runs",)


def test_a_label_with_no_latin_letters_still_has_a_name(tmp_path):
    found = react(tmp_path, "export default () => <><button>+</button><button>保存</button><button>取消</button></>")
    assert list(labels(found)) == ["plus_sign", "button", "button_2"]


def test_routes_of_next(tmp_path):
    page = "export default function Page() { return <button>Like</button>; }"
    files = {"package.json": '{"dependencies": {"react": "*", "next": "*"}}', "app/(site)/posts/[slug]/page.tsx": page}
    assert [each.label for each in scan(written(tmp_path, files)).elements] == ["/posts/{slug}", "Like"]


def test_routes_of_tanstack(tmp_path):
    source = (
        "export const Route = createFileRoute('/_auth/(shop)/items/$id')({ component: () => <button>Like</button> })"
    )
    assert [each.label for each in react(tmp_path, source).elements] == ["/items/{id}", "Like"]


def test_bad_files_are_skipped_with_warnings_and_node_modules_is_not_entered(tmp_path):
    more = {
        "src/Broken.jsx": "export const A = () => <div><<</;",
        "src/Deep.jsx": f"export const B = () => {'<b>' * 3000}{'</b>' * 3000};",
        "src/Huge.jsx": b" " * (sources.MAX_FILE_BYTES + 1),
        "src/Binary.jsx": bytes(range(256)),
        "src/App.test.tsx": "const T = () => <button>In a test</button>;",
        "node_modules/kit/index.jsx": "export const K = () => <button>In a library</button>;",
    }
    (tmp_path / "loop").symlink_to(tmp_path)
    source = "\ufeffconst Self = () => <><Self /><Self /><button>Café\r\n ok</button></>;".encode()
    found = react(tmp_path, source, **more)
    assert labels(found) == {"cafe_ok": ("button", "Café ok")}
    assert {warning.split(":")[0] for warning in found.warnings} == {"src/Broken.jsx", "src/Deep.jsx", "src/Huge.jsx"}


@settings(max_examples=60)
@given(cuts=st.lists(st.tuples(st.integers(0, 1800), st.integers(0, 30)), min_size=1, max_size=4))
def test_damaged_markup_never_crashes_the_scan(tmp_path_factory, cuts):
    source = (HERE / "board/src/pages/Tasks.tsx").read_text() + (HERE / "board/src/main.tsx").read_text()
    for at, length in cuts:
        source = source[: at * 2 - length] + source[at * 2 :] if at * 2 > length else source
    folder = written(tmp_path_factory.mktemp("cut"), {"A.tsx": source, "B.jsx": "const B = () => <button>Ok</button>"})
    assert ("button", "Ok") in labels(scan(folder)).values()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    with pytest.raises(AppError, match=r"needs the `apps` extra.* install "):
        scan(HERE / "board")


def test_an_android_project():
    found = scan(HERE / "notes")
    assert labels(found) == {
        "title": ("field", "Title"),
        "don_t_let_it_sink": ("checkbox", "Don't let it sink…"),
        "colour": ("select", "Colour"),
        "extra": ("button", ""),
        "save_note": ("button", "Save note"),
        "cancel": ("button", "Cancel"),
        "delete_note": ("button", "Delete note"),
        "archive_text1_notes": ("button", "Archive {text1} notes"),
        "main_activity_page": ("route", "MainActivity"),
    }
    by_name = {element.name: element for element in found.elements}
    assert (by_name["colour"].choices, by_name["save_note"].screens) == (("Red", "Title"), ("buttons", "editor"))
    assert found.package == "org.example.notes"
    assert found.unresolved == (
        "app/src/main/res/layout/editor.xml:8: @string/from_a_library is not among the app's strings",
    )


def test_android_captions_grouped_submenus_and_aliases(tmp_path):
    own = 'xmlns:android="http://schemas.android.com/apk/res/android"'
    files = {
        "res/layout/a.xml": f"""<LinearLayout {own}><TextView android:text="Email"/><EditText android:id="@+id/to"/>
            <Button android:text="%d%% off"/></LinearLayout>""",
        "res/menu/a.xml": f"""<menu {own}><item android:title="Sort"><menu><group><item android:title="By name"/>
            </group></menu></item></menu>""",
        "AndroidManifest.xml": f"""<manifest {own} package="org.example">
            <activity-alias android:name=".Start" android:exported="true"/></manifest>""",
    }
    assert {element.label: element.marks for element in scan(written(tmp_path, files)).elements} == {
        "Email": {"id": "to"},
        "{text}% off": {},
        "Sort": {"menu": ""},
        "By name": {"menu": "Sort"},
        "Start": {"class": "org.example.Start"},
    }


def test_a_real_android_library():
    found = scan(npm_package("react-native-video") / "android")
    assert {"exo_play", "exo_pause", "exo_next", "exo_fullscreen"} <= {each.marks["id"] for each in found.elements}
    assert (found.framework, found.package, found.warnings) == ("android_xml", "com.brentvatne.react", ())


def test_android_files_that_are_broken_wide_or_explosive(tmp_path):
    resources = shutil.copytree(HERE / "notes", tmp_path / "notes") / "app/src/main/res"
    editor = resources / "layout/editor.xml"
    editor.write_bytes(editor.read_text().replace("\n", "\r\n").encode("utf-16"))
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    bomb = f'<!DOCTYPE r [<!ENTITY e0 "x">{entities}]><resources><string name="x">&e11;</string></resources>'
    written(resources, {"layout/cut.xml": "<LinearLayout><Button", "values/bomb.xml": bomb})
    found = scan(tmp_path / "notes")
    assert labels(found) == labels(scan(HERE / "notes"))
    assert [warning.split(": ")[0].rpartition("/")[2] for warning in found.warnings] == ["bomb.xml", "cut.xml"]


@pytest.mark.parametrize(("folder", "likeliest"), [("board", "web_react"), ("notes", "android_xml")])
def test_only_the_right_adapter_is_confident(folder, likeliest):
    confidences = {name: adapter.detect(sources.Sources(HERE / folder)) for name, adapter in ADAPTERS.items()}
    assert confidences.pop(likeliest) >= 0.9
    assert set(confidences.values()) == {0}


def test_what_is_no_app_is_refused(tmp_path, monkeypatch):
    written(tmp_path, {"notes.txt": "", "plain.py": "print(1)", "a.js": "alert(1)"})
    with pytest.raises(AppError, match="no known framework"):
        scan(tmp_path)
    with pytest.raises(AppError, match="does not exist"):
        scan(tmp_path / "nowhere")
    monkeypatch.setattr(sources, "MAX_ENTRIES", 2)
    with pytest.raises(AppError, match="holds over 2 files"):
        scan(tmp_path)
