import base64
import json
import re
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcmcp.vault.scrub import MIN_SECRET_LENGTH, PLACEHOLDER, Scrubber, placeholder

SECRET = 'Zk2/Mv+X9 "b\\Tn?>é~4LwR8'
TOKEN = "q7Zk2MvX9bTn4LwR"
scrubber = Scrubber([("odd", SECRET), ("token", TOKEN), ("token", "an-older-version"), ("pin", "73914682")])
quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def b64(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


def escaped(text):
    return json.dumps(text)[1:-1]


SPELLINGS = {
    "plain": str,
    "url": quote,
    "url, nothing safe": lambda text: quote(text, safe=""),
    "url, twice": lambda text: quote(quote(text)),
    "form": quote_plus,
    "every byte, lower case": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "json": escaped,
    "json, twice": lambda text: escaped(escaped(text)),
    "json, slashes": lambda text: escaped(text).replace("/", "\\/"),
    "json, every character": lambda text: "".join(f"\\u{ord(character):04X}" for character in text),
    "base64": b64,
    "base64, url-safe": lambda text: b64(text, base64.urlsafe_b64encode),
    "base64 in a url": lambda text: quote(b64(text), safe=""),
}


def test_a_placeholder_names_its_secret():
    assert PLACEHOLDER.fullmatch(placeholder("a.b-c_1"))[1] == "a.b-c_1"


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(("name", "secret"), [("odd", SECRET), ("token", TOKEN)])
def test_every_spelling_is_replaced(spell, name, secret):
    text, clean = f"<{spell(secret)}>", f"<{placeholder(name)}>"
    assert scrubber.text(text) == clean
    assert scrubber.text("é\ud800 " * 5000 + text).endswith(clean)
    assert scrubber.value({text: [text]}) == {clean: [clean]}
    assert scrubber.find({"a": [text]}) == name
    for ensure_ascii in (True, False):
        assert json.loads(scrubber.raw(json.dumps([text], ensure_ascii=ensure_ascii).encode())) == [clean]


@quick
@given(st.text(min_size=MIN_SECRET_LENGTH, max_size=20), st.text(max_size=5), st.text(max_size=5))
def test_any_secret_is_found_at_any_alignment_and_in_any_json(secret, before, after):
    known = Scrubber([("name", secret)])
    for text in (before + secret + after, b64(before + secret + after), quote(secret), escaped(secret)):
        clean = json.loads(known.raw(json.dumps(text).encode()))
        assert placeholder("name") in clean
        assert clean == known.text(text)


@pytest.mark.parametrize(
    ("secret", "charset"),
    [
        ("Grüße2026€!", "cp1252"),
        ("пароль-от-почты", "koi8-r"),
        ("ソフト表のパスワード", "cp932"),
        ("Łódź😀2026x", "cp1252"),
    ],
)
def test_a_secret_is_found_as_an_older_site_is_sent_it_or_shows_it(secret, charset):
    known = Scrubber([("name", secret)])
    sent = quote_plus(secret.encode(charset, "xmlcharrefreplace"))
    named = re.sub("[^ -~]|!", lambda it: f"&{codepoint2name.get(ord(it[0]), f'#x{ord(it[0]):X}')};", secret)
    numbered, misread = secret.encode("ascii", "xmlcharrefreplace").decode(), secret.encode().decode("latin-1")
    for text in (sent, quote(sent), named, numbered, misread):
        assert json.loads(known.raw(json.dumps(f"<{text}>").encode())) == "<${secret:name}>"
    other = quote_plus(secret[::-1].encode(charset, "xmlcharrefreplace"))
    assert known.text(other) == other


def test_the_longest_secret_wins_and_overlaps_leave_nothing():
    known = Scrubber([("short", "abcdefgh"), ("long", "abcdefgh1234"), ("next", "1234wxyz")])
    assert known.text("abcdefgh1234") == "${secret:long}"
    assert known.text("abcdefgh1234wxyz") == "${secret:long}${secret:next}"


def test_old_versions_and_numbers_are_replaced():
    assert scrubber.value(["an-older-version", 73914682, 7, None]) == ["${secret:token}", "${secret:pin}", 7, None]
    assert scrubber.raw(b'{"pin": 73914682}') == b'{"pin":"${secret:pin}"}'
    assert scrubber.find({"pin": 73914682}) == "pin"


def test_a_placeholder_is_left_alone_even_if_its_name_is_the_value():
    known = Scrubber([("password", "password")])
    assert known.text(known.text("password")) == "${secret:password}"
    assert known.find("${secret:password}") is None


def test_short_values_are_not_scrubbed():
    assert Scrubber([("short", "1234567")]).text("pin 1234567") == "pin 1234567"


def test_a_multi_line_secret_is_caught_line_by_line():
    lines = ["-----BEGIN THING-----", TOKEN * 4, TOKEN[::-1] * 4, "-----END THING-----"]
    known = Scrubber([("pem", "\n".join(lines))])
    assert known.text("\n".join(lines)) == "${secret:pem}"
    assert list(map(known.text, lines)) == [lines[0], "${secret:pem}", "${secret:pem}", lines[3]]


@pytest.mark.parametrize("before", [b"", b"\xff", b"\xff\x00"])
@pytest.mark.parametrize(("field", "rest"), [("blob", {"uri": "a:b"}), ("data", {"type": "image"})])
def test_binary_content_stays_base64(before, field, rest):
    content = base64.b64encode(before + SECRET.encode() + b"\x80").decode()
    clean = json.loads(scrubber.raw(json.dumps({field: content, **rest}).encode()))
    assert base64.b64decode(clean[field], validate=True) == before + b"${secret:odd}\x80"


def test_binary_content_whose_encoding_is_the_secret_is_dropped():
    assert scrubber.value({"blob": TOKEN}) == {"blob": b64("${secret:token}")}


@pytest.mark.parametrize("data", [b"{}", b'{"a": "caf\\u00e9\\n\\"\\/ \\u0041 %41"}', b'["4LwR8 Zk2 X9 Mv"]'])
def test_a_clean_document_is_returned_as_it_came(data):
    assert scrubber.raw(data) is data
    assert Scrubber([]).raw(data) is data


@pytest.mark.parametrize(
    "template",
    ['{"a": "@", "a": 1}', '["\\ud800", "@"]', '[1e999, "@"]', f'[{"9" * 5000}, "@"]'],
    ids=["repeated key", "lone surrogate", "huge float", "huge integer"],
)
def test_awkward_json_is_scrubbed_and_stays_json(template):
    clean = scrubber.raw(template.replace("@", TOKEN).encode())
    assert TOKEN.encode() not in clean
    json.loads(clean.decode(), parse_int=str, parse_constant=pytest.fail)


def test_one_of_many_secrets_is_found_in_a_long_document():
    known = Scrubber((f"name{index}", f"{index:04}.{TOKEN}") for index in range(1000))
    clean = json.dumps("word " * 5000).encode()
    assert known.raw(clean) is clean
    assert known.find(["word " * 5000, f"0777.{TOKEN}"]) == "name777"


def test_what_is_given_is_not_changed():
    value = {"a": [TOKEN]}
    scrubber.value(value)
    assert value == {"a": [TOKEN]}


def test_the_repr_shows_only_names():
    assert repr(scrubber) == "Scrubber(names=['odd', 'pin', 'token'])"
