"""What a form looks like as a tool: its schema, buttons, name and key."""

import subprocess
import sys

import jsonschema_rs
import msgspec
import pytest
from pcmcp_autoweb.pages.model import Form
from pcmcp_autoweb.pages.reading import read_forms, read_html
from pcmcp_autoweb.pages.submitting import submission

from tests.pages.awkward import CASES

SITE = "https://site.test"


def forms(html, path="/page"):
    return read_html(SITE + path, html).forms


def form(html, path="/page"):
    (only,) = forms(html, path)
    return only


def properties(controls):
    return form(f"<form method=post>{controls}</form>").schema["properties"]


def keys(html, path="/page"):
    return [each.key for each in forms(html, path)]


STRING = {"type": "string"}
SCHEMAS = {
    "<input name=a minlength=2 maxlength=9 pattern='a|b'>": STRING
    | {"minLength": 2, "maxLength": 9, "pattern": "^(?:a|b)$"},
    "<input name=a pattern='(' maxlength=x>": STRING,
    "<input name=a type=email value=a@b.test>": STRING | {"format": "email", "default": "a@b.test"},
    "<input name=a type=time min=09:00>": STRING | {"description": "As HH:MM or HH:MM:SS. From 09:00"},
    "<input name=a type=password value=hunter2>": STRING
    | {"writeOnly": True, "description": "Keeps its current value if left out"},
    f"<textarea name=a>{'x' * 201}</textarea>": STRING | {"description": "Keeps its current value if left out"},
    "<input name=a type=number min=0 max=9 step=3>": {"type": "integer", "minimum": 0, "maximum": 9, "multipleOf": 3},
    "<input name=a type=number step=.01>": {"type": "number", "description": "In steps of 0.01 from 0"},
    "<input name=a type=range>": {"type": "integer", "minimum": 0, "maximum": 100, "default": 50},
    "<input name=a type=checkbox checked> Keep": {"type": "boolean", "default": True, "description": "Keep"},
    "<input name=a type=checkbox value=1><input name=a type=checkbox value=2 checked>": {
        "type": "array",
        "items": STRING | {"enum": ["1", "2"]},
        "default": ["2"],
    },
    "<fieldset><legend>Size</legend><label><input name=a type=radio value=s>Small</label></fieldset>": STRING
    | {"enum": ["s"], "description": 'Size. "s" = Small'},
    "<select name=a><option value=1>One<option disabled>x<option>2</select>": STRING
    | {"enum": ["1", "2"], "default": "1", "description": '"1" = One'},
}


@pytest.mark.parametrize("html", SCHEMAS, ids=lambda html: html[:50])
def test_a_controls_schema(html):
    assert properties(html) == {"a": SCHEMAS[html]}


@pytest.mark.parametrize(
    "html",
    [
        "<label for=i>Name:</label><br><input id=i name=a>",
        "<label>Name <span hidden>Wrong</span><input name=a></label>",
        "<label>Name</label> <input name=a>",
        "<table><tr><th>Name<td><input name=a></table>",
        "<input name=a aria-label=Name>",
        "<input name=a aria-labelledby=l><p id=l>Name</p>",
        "<input name=a placeholder=Name>",
        "<label>Other <input name=a toolparamdescription=Name></label>",
    ],
)
def test_where_a_description_comes_from(html):
    assert properties(html)["a"]["description"] == "Name"


def test_only_what_a_person_could_set_is_an_argument():
    html = "<input type=hidden name=a><input name=b readonly><input name=c disabled><input name=d hidden><input name=e>"
    assert list(properties(html + "<select name=_method><option>put<option>delete</select>")) == ["e"]


def test_a_field_with_a_default_is_not_required():
    html = "<form><input name=a required><input name=b required value=1><select name=c required><option value=''>Pick"
    assert form(html).schema["required"] == ["a", "c"]


def test_nothing_is_required_of_all_calls_if_one_button_skips_validation():
    html = "<form><input name=a required><button>Save</button><button formnovalidate>Cancel</button>"
    assert "required" not in form(html).schema


def test_a_huge_select_is_described_by_examples():
    found = form("<form><select name=a>" + "".join(f"<option value={n}>Town {n}" for n in range(5000)))
    assert len(msgspec.json.encode(found.schema)) < 2000
    assert submission(found, {"a": "Town 4999"}).url.endswith("?a=4999")


def test_unsafe_names_are_respelled():
    names = ["a[b][]", "naïve", "名前", "住所", "x" * 80, "ok.name-1"]
    found = properties("".join(f"<input name='{name}'>" for name in names))
    assert list(found) == ["a_b", "naive", "field", "field_2", "x" * 58, "ok.name-1"]


def dropdown(name, classes="ui dropdown"):
    items = "<div class=item data-value=1>Ann</div><div class=item data-value=2>Bob <small>Away</small></div>"
    return f"<div class='{classes}'><input type=hidden name={name} value=1><div class=menu>{items}</div></div>"


def test_a_scripted_dropdown_is_an_argument():
    html = dropdown("uid") + dropdown("ids", "multiple dropdown") + dropdown("_csrf") + dropdown("_method")
    found = form(f"<form><input type=hidden name=h>{html}")
    assert list(found.schema["properties"]) == ["uid", "ids"]
    assert submission(found, {"uid": "Bob", "ids": ["1", "2"]}).url.endswith("?h=&uid=2&ids=1%2C2&_csrf=1&_method=1")


def test_button_labels():
    found = form(
        "<form><input type=submit><button value=v> Save <b>it</b></button><button aria-label=Delete>×</button>"
        "<input type=image alt=Map><button title=Edit><svg></svg></button><button disabled>No</button><button></button>"
    )
    labels = ["Submit", "Save it", "Delete", "Map", "Edit", "Submit (2)"]
    assert [button.label for button in found.buttons] == labels == found.schema["properties"]["button"]["enum"]


def test_a_primary_button_stands_for_a_toolbar():
    found = form("<form><button>Bold</button><button name=close>Close</button><button class=primary>Comment</button>")
    assert [button.label for button in found.buttons] == ["Comment", "Close"]


def test_a_cancel_button_that_would_send_the_form_is_not_offered():
    found = form("<form method=post action=/lock><button class=cancel>Cancel</button><button>Lock</button>")
    assert [button.label for button in found.buttons] == ["Lock"]


@pytest.mark.parametrize(
    ("html", "intents"),
    [
        ("<form method=post><input type=hidden name=_method value=delete>", ["DELETE"]),
        ("<form method=post><input type=hidden name=_method value=get>", ["POST"]),
        ("<form method=post action=?_method=DELETE><button>Go</button>", ["DELETE"]),
        ("<form method=post><button>A</button><button name=_method value=DELETE>B</button>", ["POST", "DELETE"]),
        ("<form><button>A</button><button formmethod=post>B</button>", ["GET", "POST"]),
    ],
)
def test_intent(html, intents):
    assert [button.intent for button in form(html).buttons] == intents


@pytest.mark.parametrize(
    "html",
    [
        "<form action='javascript:go()'><input name=a>",
        "<form action=mailto:a@b.test><input name=a>",
        "<form action='http://[bad'><input name=a>",
        "<form method=dialog><button>Close</button>",
        "<form></form>",
        "<input type=search name=q><button>Search</button>",
    ],
)
def test_what_goes_to_no_server_gives_no_form(html):
    assert forms(html) == ()


@pytest.mark.parametrize(
    ("html", "name"),
    [
        ("<form toolname=bookFlight><button>Go on</button>", "book_flight"),
        ("<h1>Welcome</h1><form><input type=submit value='Log in'>", "log_in"),
        ("<h1>Change group</h1><h2>editors</h2><form><button>Save</button>", "change_group"),
        ("<h1>Settings</h1><form><h2>Email</h2><button>Save</button>", "email"),
        ("<form id=newsletter-form><button>OK</button>", "newsletter"),
        ("<form action=/shop/7/order.php><button>送信</button>", "shop_order"),
        ("<form><input name=q><button>Go</button>", "search"),
    ],
)
def test_names(html, name):
    assert form(html).name == name


def test_a_heading_names_only_the_first_form_under_it():
    html = "<h1>Title</h1><form><button>Save</button></form><form action=/a/issues/1/delete><button>Yes</button>"
    assert [each.name for each in forms(html)] == ["title", "issues_delete"]


def test_a_search_is_a_get_with_one_text_box():
    html = "<form><input name=q></form><form method=post><input name=q></form><form><input name=q><input name=r>"
    assert [each.is_search for each in forms(html)] == [True, False, False]


def test_webmcp_attributes():
    found = forms(
        "<form toolname=a tooldescription='Books it.'><input name=x></form>"
        "<form toolname=b toolautosubmit><input name=x></form><form><input name=x></form>"
    )
    assert found[0].description == "Books it."
    assert [each.needs_review for each in found] == [True, False, False]


def test_twins_on_sibling_pages_share_their_keys():
    def issue(number):
        hidden = f"<input type=hidden name=csrf value=t{number}><input type=hidden name=id value={number}>"
        return (
            f"<form method=post action=/v1/comments/{number + 90}>{hidden}<textarea name=text></textarea>"
            f"<select name=to><option>{number}</select></form>"
            f"<form method=post>{hidden}<button>Close</button></form>"
            f"<form method=post>{hidden}<button>Pin</button></form>"
            f"<ul><li><form method=post action=/issue/{number}/watch><button>Watch</button></form></ul>"
        )

    assert keys(issue(1), "/issue/1") == keys(issue(2), "/issue/2")
    assert len(set(keys(issue(1), "/issue/1"))) == 4


ROWS = [
    "<li><form method=post action=/items/{}/delete><button>Delete</button></form>",
    "<li><form method=post><input type=hidden name=item_id value={}><button>Delete</button></form>",
    "<div><form method=post><input type=hidden name=item value={}><button>Delete</button></form></div>",
    "<div><form method=post><button name=delete value={}>Delete</button></form></div>",
    "<li>Item {}<form method=post><button>Delete</button></form>",
]


@pytest.mark.parametrize("row", ROWS)
def test_a_row_never_inherits_the_key_of_a_removed_one(row):
    first, second, third = keys("".join(map(row.format, (1, 2, 3))))
    assert len({first, second, third}) == 3
    assert keys("".join(map(row.format, (2, 3)))) == [second, third]
    assert not {first, second} & set(keys(row.format(3)))


@pytest.mark.parametrize("row", ROWS[:2])
def test_the_last_row_keeps_its_key(row):
    assert keys(row.format(2)) == keys(row.format(1) + row.format(2))[1:]


def test_a_form_around_a_table_keeps_its_key_as_rows_come_and_go():
    row = "<tr><td><input type=checkbox name=chosen value={}>"
    pages = ["<form method=post><button>Go</button><table>" + "".join(map(row.format, range(n))) for n in range(3)]
    assert len({form(page, "/list/7").key for page in pages}) == 1


def test_identical_forms_have_different_keys():
    assert len(set(keys("<form><input name=q></form>" * 3))) == 3


def test_forms_survive_json_and_have_valid_schemas():
    for case in CASES.values():
        for found in read_forms(SITE, case.body, case.content_type):
            assert msgspec.json.decode(msgspec.json.encode(found), type=Form) == found
            jsonschema_rs.meta.validate(found.schema)


def test_the_model_loads_no_parser():
    script = "import sys, pcmcp_autoweb.pages.model; assert not {'selectolax', 'ada_url'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
