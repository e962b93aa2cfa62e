"""Forms that are easy to send wrongly."""

from tests.pages.browser import Case

POST = "<form method=post action=/to>"
MULTIPART = "<form method=post action=/to enctype=multipart/form-data>"
PLAIN = "<form method=post action=/to enctype=text/plain>"
NOTE = {"filename": "note.txt", "content": "one\ntwo é", "content_type": "text/plain"}
BINARY = {"filename": 'a "b"\né.bin', "base64": "AAH/DQo="}
ASCII = "".join(map(chr, range(32, 127)))
WORLD = "é € ж 日本 😀"


def inputs(kind, *attributes):
    return "".join(f"<input type={kind} name=n{index} {each}>" for index, each in enumerate(attributes))


def values(kind, *texts):
    return "<form method=post novalidate>" + inputs(kind, *(f'value="{text}"' for text in texts))


def in_charset(charset, text, codec=None):
    html = f"{POST}<input type=hidden name=_charset_><input type=hidden name=h value='{text}'><input name=a>"
    return Case(html.encode(codec or charset), {"a": WORLD + text}, content_type=f"text/html; charset={charset}")


CONTROLS = {
    "a checked box without a value": Case(f"{POST}<input type=checkbox name=a checked><input type=checkbox name=b>"),
    "boxes ticked and cleared": Case(
        f"{POST}<input type=checkbox name=a checked><input type=checkbox name=b value=''>", {"a": False, "b": True}
    ),
    "a hidden twin of a box": Case(
        f"{POST}<input type=hidden name=a value=0><input type=checkbox name=a value=1>", {"a": True}
    ),
    "a group of boxes among other fields": Case(
        f"{POST}<input type=checkbox name=c value=1><input name=m><input type=checkbox name=c value=2 checked>"
        "<input type=checkbox name=c value=3>",
        {"c": ["3", "1"]},
    ),
    "two checked radio buttons": Case(
        POST + "<input type=radio name=r value=1 checked><input type=radio name=r checked>"
    ),
    "a disabled checked radio button": Case(
        f"{POST}<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked disabled>"
    ),
    "a chosen radio button": Case(
        f"{POST}<input type=radio name=r value=1 checked><input type=radio name=r value=2>", {"r": "2"}
    ),
    "disabled controls": Case(
        f"{POST}<input name=a disabled><select name=b disabled><option>1</select><textarea name=c disabled></textarea>"
        "<input name=d value=4 readonly>"
    ),
    "a disabled fieldset and its legends": Case(
        f"{POST}<fieldset disabled><input name=a><legend><input name=b></legend><legend><input name=c></legend>"
        "<fieldset><legend><input name=d></legend></fieldset><div><legend><input name=e></legend></div></fieldset>"
    ),
    "controls that send nothing": Case(
        f"{POST}<input value=1><input name='' value=2><input type=reset name=r><input type=button name=b value=3>"
        "<button type=button name=c></button><output name=o>4</output><object name=p></object><input name=z>"
    ),
    "controls out of sight": Case(
        f"{POST}<input name=a value=1 hidden><div style='display:none'><input name=b value=2></div>"
        "<datalist><input name=c value=3></datalist><noscript><input name=d></noscript><svg><input name=e /></svg>"
    ),
    "unknown types and capitals": Case("<FORM METHOD=PoSt><INPUT TYPE=odd NAME=A VALUE=1><INPUT TYPE=CHECKBOX NAME=b>"),
    "repeated names": Case(f"{POST}<input name=t><input name=t>", {"t": "1", "t_2": "2"}, {"t": ["1", "2"]}),
    "names that are respelled": Case(
        f"{POST}<input name='user[name]'><input name=user_name><input name=@note>",
        {"user_name_2": "1", "user_name": "2", "note": "3"},
        {"user[name]": "1", "user_name": "2", "@note": "3"},
    ),
    "names of a form's own properties": Case(
        POST + "<input name=action value=1><input name=method><input name=submit>"
    ),
    "default options": Case(
        f"{POST}<select name=a><option disabled>1<option>2</select><select name=b size=3><option>1</select>"
        "<select name=c multiple><option>1</select><select name=d></select><select name=e size=1><option>1</select>"
        "<select name=f><option selected>1<option selected>2</select><select name=g size=0><option>1</select>"
    ),
    "disabled options": Case(
        f"{POST}<select name=a><option selected disabled>1<option>2</select>"
        "<select name=b><optgroup disabled><option>1</optgroup><optgroup><option>2</select>"
    ),
    "an option's text as its value": Case(
        f"{POST}<select name=a><option label=L>  x \n y&nbsp; <script>1</script></select>"
        "<select name=b><div><option><b>in</b> markup</option></div></select>"
    ),
    "a multi-select": Case(
        f"{POST}<select name=s multiple><option>1<option selected>2<option>3</select>", {"s": ["3", "1"]}
    ),
    "a cleared multi-select": Case(f"{POST}<select name=s multiple><option selected>1</select>", {"s": []}),
    "an option by its text": Case(
        f"{POST}<select name=s><option value=1>One<option value=2>Two</select>", {"s": "Two"}
    ),
    "dirname": Case(
        f"{POST}<input name=a dirname=a.dir><div dir=RTL><textarea name=b dirname=b.dir></textarea>"
        "<input type=tel name=t dirname=t.dir></div><input name=c dir=auto dirname=c.dir>"
        "<input type=hidden name=h dirname=h.dir><input type=number name=n dirname=n.dir>",
        {"c": "1 שלום"},
    ),
}

VALUES = {
    "newlines in one-line boxes": Case(POST + inputs("text", "value=' a&#10;b&#13; '", ""), {"n1": "c\r\nd"}),
    "newlines elsewhere": Case(
        f"{POST}<input type=hidden name='a&#10;b' value='1&#13;2&#10;3'><textarea name=t></textarea>"
        "<textarea name=u>\r\n\r\nx\ry</textarea>",
        {"t": "a\nb\r\nc\rd"},
    ),
    "addresses": Case(
        f"{POST}<input type=email name=a><input type=email name=b multiple><input type=url name=c>",
        {"a": " a@b.test ", "b": " a@b.test , c@d.test", "c": " http://a.test/\n"},
    ),
    "numbers": Case(values("number", "1.50", "1e3", "abc", " 1", "+1", ".5", "1.", "-0", "1e999")),
    "given numbers": Case(POST + inputs("number", "", "step=any", ""), {"n0": 3, "n1": 0.25, "n2": 7.0}),
    "ranges": Case(
        POST
        + inputs("range", "", "min=0 max=5", "value=500", "min=1 max=10 step=4 value=8", "min=5 max=1", "value=x")
        + inputs("range", "min=0 max=1 step=0.1 value=0.25", "step=any min=0 max=5", "value=2.5", "min=-9 max=-2")
    ),
    "dates": Case(values("date", "2024-02-29", "2023-02-29", "2024-1-1", "0000-01-01", "12345-01-01")),
    "months and weeks": Case(
        values("month", "2024-12", "2024-13") + inputs("week", "value=2020-W53", "value=2021-W53")
    ),
    "times": Case(values("time", "09:30", "24:00", "09:30:00", "09:30:01.50", "9:30")),
    "local times": Case(values("datetime-local", "2024-01-02 03:04:00", "2024-01-02T03:04:05.100", "2024-01-02")),
    "colours": Case(values("color", "", "#AABBCC", "#abc", "nonsense")),
    "every ASCII character": Case(f"{POST}<input name=a>", {"a": ASCII + WORLD}),
}

BUTTONS = {
    "the first button by default": Case(
        f"{POST}<input type=submit name=a value=A><input name=x><button name=b>B</button>"
    ),
    "a chosen button, in tree order": Case(
        f"{POST}<button name=a>A</button><button name=b value=2 id=p>B</button><input name=x>",
        {"button": "B"},
        press="#p",
    ),
    "a submit input without a value": Case(f"{POST}<input type=submit name=go>"),
    "a submit input with dirname": Case(f"{POST}<input type=submit name=go value=1 dirname=d>"),
    "a disabled button without a value": Case(f"{POST}<input type=submit name=a disabled><button name=b>B</button>"),
    "only a disabled button": Case(f"{POST}<input name=x><input type=submit name=a disabled>"),
    "formaction, formmethod and formenctype": Case(
        "<form action=/no><input name=x><button>A</button>"
        "<button id=p formaction='../yes?k=1' formmethod=post formenctype=multipart/form-data>B</button>",
        {"button": "B"},
        press="#p",
    ),
    "empty overrides": Case(f"{MULTIPART}<input name=x><button formaction='' formmethod=''>B</button>"),
    "formnovalidate": Case(f"{POST}<input name=x required><button formnovalidate>Draft</button>"),
    "buttons with one label": Case(
        f"{POST}<button name=d value=1>X</button><button name=d value=2 id=p>X</button>",
        {"button": "X (2)"},
        press="#p",
    ),
    "a toolbar before the primary button": Case(
        f"{POST}<button>Bold</button><button name=close>Close</button><input name=x><button class=primary>Go</button>"
    ),
    "an image button": Case(f"{POST}<input type=image name=map value=v alt=Go><input name=x>"),
    "a nameless image button": Case(f"{POST}<input type=image alt=Go>"),
    "a command button": Case(f"{POST}<button name=a commandfor=d command=close>A</button><button name=b>B</button>"),
    "a button outside its form": Case("<button form=f name=b value=1>B</button><form id=f method=post><input name=x>"),
    "a field named button": Case(
        f"{POST}<input name=button><button>A</button><button id=p name=b>B</button>",
        {"button": "1", "button_2": "B"},
        press="#p",
    ),
}

ADDRESSES = {
    "GET replaces the query": Case("<form action='/s?old=1#part'><input name=q>", {"q": "a b&c"}),
    "GET with nothing to send": Case("<form action='/s?old=1'><button>Go</button>"),
    "GET ignores enctype": Case("<form enctype=multipart/form-data><input type=file name=f>", {"f": NOTE}),
    "POST keeps the page's query": Case("<form method=post><input name=a>"),
    "an unknown method": Case("<form method=delete><input name=a>"),
    "a base": Case("<base href=/other/place/><base href=/no/><form method=post action=../to><input name=a>"),
    "a base and no action": Case("<base href=/other/><form method=post action=''><input name=a>"),
    "a base and a blank action": Case("<base href=/other/><form method=post action=' '><input name=a>"),
    "a base and a fragment": Case("<base href=/other/><form method=post action=#top><input name=a>"),
    "an untidy action": Case("<form method=post action=' \\a/./b/%2e%2e/é c\n?x=é \"#f '><input name=a>"),
    "no referrer": Case(f"<meta name=referrer content=no-referrer>{POST}<input name=a>"),
    "an origin as referrer": Case(f"<meta name=Referrer content=origin>{POST}<input name=a>"),
    "rel=noreferrer": Case("<form method=post rel=noreferrer><input name=a>"),
}

BODIES = {
    "multipart without a file": Case(f"{MULTIPART}<input name=a><textarea name=t>1\n2</textarea>", {"a": WORLD}),
    "multipart with nothing": Case(f"{MULTIPART}<button>Go</button>"),
    "multipart with odd names": Case(f"{MULTIPART}<input type=hidden name='a\"b&#10;c\\é' value='\"'>"),
    "a blank file input": Case(f"{MULTIPART}<input type=file name=f value=ignored>"),
    "an upload": Case(f"{MULTIPART}<input type=file name=f>", {"f": NOTE}),
    "several uploads": Case(f"{MULTIPART}<input type=file name=f multiple>", {"f": [NOTE, BINARY]}),
    "files without multipart": Case(f"{POST}<input type=file name=f><input type=file name=g>", {"f": BINARY}),
    "plain text": Case(
        f"{PLAIN}<input name=a><textarea name=t>1\n2</textarea><input type=file name=f>", {"a": "x=é &"}
    ),
    "an unknown enctype": Case("<form method=post enctype=application/json><input name=a>"),
}

CHARSETS = {
    "latin-1 means windows-1252": in_charset("iso-8859-1", "\x80\x81é"),
    "windows-1251": in_charset("windows-1251", "привет"),
    "ISO-8859-2": in_charset("iso-8859-2", "żółć"),
    "KOI8-R": in_charset("koi8-r", "привет"),
    "Shift_JIS": in_charset("shift_jis", "表①", "cp932"),
    "EUC-KR": in_charset("euc-kr", "한똠", "cp949"),
    "GBK": in_charset("gb2312", "中文镕", "gbk"),
    "UTF-16 is sent as UTF-8": in_charset("utf-16", "é"),
    "a byte order mark beats the header": in_charset("windows-1251", "é", "utf-8-sig"),
    "the header beats a meta": Case(f"<meta charset=koi8-r>{POST}<input name=a value=é>"),
    "a meta": Case(
        f"<!-- <meta charset=utf-8> --><meta name=x content='charset=utf-8'><meta charset=koi8-r>{POST}<input name=a>",
        {"a": WORLD},
        content_type="text/html",
    ),
    "a late http-equiv": Case(
        f"<style>{' ' * 2000}</style><meta content='text/html; charset=utf-8' http-equiv=Content-Type>"
        f"{POST}<input name=a>",
        {"a": WORLD},
        content_type="text/html",
    ),
    "no declaration": Case(f"{POST}<input name=a>", {"a": WORLD}, content_type="text/html"),
    "accept-charset": Case(
        "<form accept-charset='odd, latin1 utf-8'><input name=a><input name=_charset_>", {"a": WORLD}
    ),
    "an unknown accept-charset": Case(
        "<form accept-charset=odd><input name=a>", {"a": WORLD}, content_type="text/html; charset=latin1"
    ),
    "multipart in a legacy charset": Case(
        f"{MULTIPART}<input name=a><input type=file name=f>",
        {"a": WORLD, "f": NOTE | {"filename": "éж.txt"}},
        content_type="text/html; charset=latin1",
    ),
    "an action in a legacy charset": Case(
        "<form method=post action='/&eacute;?q=&eacute;&#1078;'><input name=a>",
        content_type="text/html; charset=latin1",
    ),
}

OWNERS = {
    "form= that names nothing or no form": Case(
        "<p id=g></p><form id=g><input name=a form=g><input name=b form=none><input name=c form=''><input name=d>"
    ),
    "an end tag inside an open element": Case("<form><div><input name=a></form><input name=b></div><input name=c>"),
    "a control moved out of its table": Case(
        "<table><form><tr><td><input name=a></td></tr><input name=b></form></table>"
    ),
    "end tags that are only text": Case(
        "<table><form><tr><td><!-- </form> --><script>'</form>'</script><textarea name=t></form></textarea>"
        "<a title='</form>'></a><script><!--<script></script></form>--></script><input name=a></table>"
    ),
    "a form in a template": Case("<table><form><template></form><form></template><tr><td><input name=a></table>"),
    "a form inside SVG": Case("<svg><form></svg><input name=a><table><form><tr><td><input name=b></table>"),
    "an icon before the controls": Case("<table><form><tr><td><svg><title/><style/></svg><input name=a></table>"),
}

CASES = CONTROLS | VALUES | BUTTONS | ADDRESSES | BODIES | CHARSETS | OWNERS
