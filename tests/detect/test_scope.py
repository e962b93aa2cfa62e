import pytest

from pcmcp.config.model import Scope
from pcmcp.vault.scope import argument_at, argument_matches, covers, describe


def test_an_empty_scope_covers_anything():
    assert covers(Scope(), "a:b", {"x": 1})


def test_tool_globs_are_case_sensitive():
    assert covers(Scope(tool="files:read_*"), "files:read_file", {})
    assert not covers(Scope(tool="files:read_*"), "files:Read_file", {})


def test_dotted_names_reach_into_objects_and_lists():
    assert argument_at({"a": {"b": 1}}, "a.b") == 1
    assert argument_at({"a": [{"b": 1}, {}]}, "a.b") == [1, None]
    assert argument_at({"a": 1}, "a.b") is None


def test_a_decoy_with_a_dotted_key_does_not_match_for_the_nested_one():
    assert not argument_matches({"a.b": "yes", "a": {"b": "no"}}, "a.b", "yes")


@pytest.mark.parametrize(
    ("value", "glob", "expected"),
    [
        ("/notes/a.md", "/notes/*", True),
        ("/notes/a/../b..md", "/notes/*", True),
        (["/notes/a", "/notes/b"], "/notes/*", True),
        (7, "7", True),
        (True, "true", True),
        ("/notes/../etc", "/notes/*", False),
        ("/notes/..", "/notes/*", False),
        ("/notes/%2e%2e/etc", "/notes/*", False),
        ("/notes/..\\etc", "/notes/*", False),
        (["/notes/a", "/etc"], "/notes/*", False),
        ([], "*", False),
        (None, "*", False),
        ({"a": 1}, "*", False),
    ],
)
def test_argument_globs(value, glob, expected):
    assert covers(Scope(args={"x": glob}), "a:b", {"x": value}) is expected


@pytest.mark.parametrize(
    ("url", "pattern", "expected"),
    [
        ("https://bank.example/login?next=1", "https://bank.example/*", True),
        ("HTTPS://Bank.Example:443", "https://bank.example/*", True),
        ("https://a.b.bank.example/", "https://*.bank.example/*", True),
        ("https://bank.example/x", "https://bank.example", True),
        ("https://bank.example/v1/a/../b", "https://bank.example/v1/*", True),
        ("http://[::1]:8000/x", "http://[::1]:*/*", True),
        ("https://bank.example.evil.example/", "https://bank.example*", False),
        ("https://bank.example@evil.example/", "https://bank.example/*", False),
        ("https://evil.example@bank.example/", "https://bank.example/*", False),
        ("https://evil.example\\.bank.example/", "https://*.bank.example/*", False),
        ("https://evil.example/.bank.example/", "https://*.bank.example/*", False),
        ("https://evil.example#.bank.example/", "https://*.bank.example/*", False),
        ("https://evilbank.example/", "https://*.bank.example/*", False),
        ("https://ban\u212a.example/", "https://bank.example/*", False),
        ("http://bank.example/", "https://bank.example/*", False),
        ("https://bank.example:8443/", "https://bank.example/*", False),
        ("https://bank.example/v1/../admin", "https://bank.example/v1/*", False),
        ("https://bank.example/v1/%2E%2e/admin", "https://bank.example/v1/*", False),
        ("https://bank.example/v1/..%252fadmin", "https://bank.example/v1/*", False),
        ("https://bank.example/v1/..;/admin", "https://bank.example/v1/*", False),
        ("https://bank.example/v1/.\t./admin", "https://bank.example/v1/*", False),
        ("https://bank.example/v1/.. ", "https://bank.example/v1/*", False),
        ("https://bank.example/a?b=2", "https://bank.example/a?b=1", False),
        ("bank.example/", "https://bank.example/*", False),
    ],
)
def test_urls_are_compared_by_their_parts(url, pattern, expected):
    assert argument_matches({"url": url}, "url", pattern) is expected
    assert covers(Scope(urls=(pattern,)), "a:b", {"url": url}) is expected


@pytest.mark.parametrize(
    "other", [{"a": ["https://evil.example/"]}, {"body": "see https://evil.example/."}, {"baseUrl": "evil.example"}]
)
def test_every_url_must_be_covered_and_one_must_be_there(other):
    scope = Scope(urls=("https://bank.example/*",))
    assert covers(scope, "a:b", {"url": "https://bank.example/", "body": "see (https://bank.example)."})
    assert not covers(scope, "a:b", {"url": "https://bank.example/", **other})
    assert not covers(scope, "a:b", {})


def test_a_method_must_be_named_and_allowed():
    scope = Scope(methods=("GET",))
    assert covers(scope, "a:b", {"method": "get"})
    assert not covers(scope, "a:b", {"method": "GET", "request": {"httpMethod": "POST"}})
    assert not covers(scope, "a:b", {})


def test_the_payload_is_measured_in_bytes_of_json():
    assert covers(Scope(max_bytes=10), "a:b", {"a": "é"})
    assert not covers(Scope(max_bytes=9), "a:b", {"a": "é"})


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "notes/deep/er").mkdir(parents=True)
    (tmp_path / "notes/out").symlink_to(tmp_path)
    (tmp_path / "notes/in").symlink_to(tmp_path / "notes/deep/er")
    return tmp_path / "notes"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *[(path, True) for path in ("@", "@/new/a.md", "~/notes/a", "file://@/a", "a.md", "@/deep/../a", "@/in/a")],
        *[(path, False) for path in ("@-old/a", "@/../a", "../a", "@/out/a", "@/out/../a", "@/in/../../a", "~/a")],
        *[(path, False) for path in ("file://@/%2e%2e/a", "file://host@/a", "$HOME/a", "@/a\0", "s3://a/b")],
    ],
)
def test_paths_are_resolved_and_compared_by_whole_parts(notes, path, expected):
    args = {"path": path.replace("@", str(notes)), "content": "/* ../ */"}
    assert covers(Scope(paths=("~/notes",)), "a:b", args, bases=[notes]) is expected


def test_every_path_must_be_inside_and_one_must_be_there(notes):
    scope = Scope(paths=(str(notes),))
    assert not covers(scope, "a:b", {"source": str(notes / "a"), "other": [str(notes.parent)]})
    assert not covers(scope, "a:b", {"content": "x"})


def test_a_relative_path_must_be_inside_from_every_base(notes):
    scope = Scope(paths=(str(notes),))
    assert not covers(scope, "a:b", {"path": "a"}, bases=[notes, notes.parent])
    assert not covers(scope, "a:b", {"path": "a"})


def test_a_scope_is_described_in_plain_words():
    assert describe(Scope()) == "any call"
    scope = Scope(tool="web:*", methods=("GET", "HEAD"), max_bytes=2000)
    assert describe(scope) == "calls to web:*, with method GET or HEAD and at most 2,000 bytes of arguments"
