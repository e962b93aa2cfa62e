"""Arguments that a form cannot take, and what a browser test on plain loopback cannot show."""

import pytest
from pcmcp_autoweb.pages.reading import read_html
from pcmcp_autoweb.pages.submitting import submission
from pcmcp_net.messages import WebError

SECRET = "hunter2"
FORM = """<form method=post enctype=multipart/form-data>
<input name=title required><input type=date name=day><input type=file name=file>
<select name=size><option value=s>Small<option value=l>Large<option value=xl>Large<option value=Small>Tiny</select>
<button>Save</button><button formnovalidate>Cancel</button>"""


def send(html, **args):
    return submission(read_html("https://me:pw@site.test/page?a=1#top", html).forms[0], args)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"titel": SECRET}, 'no field "titel". Its fields are: "title", "day", "file", "size"'),
        ({"title": None}, 'needs a value for "title"'),
        ({"title": ""}, 'needs a value for "title"'),
        ({"title": [SECRET]}, '"title" takes text'),
        ({"day": SECRET}, '"day" must be YYYY-MM-DD'),
        ({"size": SECRET}, '"size" has no such option. It has: "s" (Small), "l" (Large)'),
        ({"size": "Large"}, 'several options with that text; give a value: "l" (Large), "xl" (Large)'),
        ({"size": ["s", "l"]}, '"size" takes one value'),
        ({"button": SECRET}, 'Its buttons are: "Save", "Cancel"'),
        ({"file": f"notes/{SECRET}"}, "not as a path"),
        ({"file": {"filename": "a", "path": SECRET}}, "not as a path"),
        ({"file": {"filename": "a", "base64": SECRET}}, 'base64 of "file" is not valid'),
        ({"file": {"filename": "a", "content": "", "content_type": f"a\r\n{SECRET}"}}, "must be a media type"),
    ],
)
def test_errors_name_the_field_and_never_the_value(args, said):
    with pytest.raises(WebError) as raised:
        send(FORM, **{"title": "t"} | args)
    assert said in str(raised.value)
    assert SECRET not in str(raised.value)


def test_hidden_fields_cannot_be_set():
    with pytest.raises(WebError, match='no field "csrf"'):
        send("<form><input type=hidden name=csrf>", csrf="x")


def test_a_value_wins_over_another_options_text():
    assert b"\r\n\r\nSmall\r\n" in send(FORM, title="t", size="Small").body


def test_the_only_button_may_be_named():
    assert send("<form><button name=b value=1>Save</button>", button="Save").url.endswith("?b=1")


def test_an_uploads_type_follows_from_its_name():
    assert b"Content-Type: image/png" in send(FORM, title="t", file={"filename": "a.PNG", "base64": "AA=="}).body


@pytest.mark.parametrize(
    ("action", "told"),
    [
        ("/to", {"Origin": "https://site.test", "Referer": "https://site.test/page?a=1"}),
        ("https://other.test/", {"Origin": "https://site.test", "Referer": "https://site.test/"}),
        ("http://other.test/", {"Origin": "null"}),
    ],
)
def test_what_a_server_learns_of_a_secure_page(action, told):
    headers = send(f"<form method=post action={action}><input name=a>").headers
    assert headers == told | {"Content-Type": "application/x-www-form-urlencoded"}
