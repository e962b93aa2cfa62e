import json
import time

import pytest
from pcmcp_autoweb.openapi.loading import parse_document
from pcmcp_net.messages import WebError

HEAD = "openapi: 3.0.0\npaths: {}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("source", ['{"swagger": "2.0", "info": "café"}', "swagger: '2.0'\ninfo: café"])
def test_json_and_yaml_in_any_encoding(source, encoding):
    assert parse_document(source.encode(encoding)) == {"swagger": "2.0", "info": "café"}


def test_yaml_scalars_are_what_json_would_have_held():
    source = HEAD + "x: {200: [on, no, 2020-01-02, 007, 1_000, 12:30, .inf, '3', !!str 4, 5, 1.5e3, true, ~], true: =}"
    values = ["on", "no", "2020-01-02", "007", "1_000", "12:30", ".inf", "3", "4", 5, 1500.0, True, None]
    assert parse_document(source.encode())["x"] == {"200": values, "true": "="}


def test_aliases_and_merge_keys():
    document = parse_document((HEAD + "a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}\nc: *a").encode())
    assert (document["b"], document["c"]) == ({"x": 1, "y": 2}, {"x": 1, "y": 1})


@pytest.mark.parametrize(
    "source",
    [
        r'{"openapi": "3.0.0", "info": ["\ud800", NaN, 1e999]}',
        '{"openapi": "3.0.0", "info": {},}',
        HEAD + "info: a\x08b\x85c",
        HEAD + "info: !!python/object/apply:os.getcwd []",
    ],
)
def test_sloppy_documents_give_plain_json(source):
    json.dumps(parse_document(source.encode())["info"], allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\x89PNG\r\n\x1a\n\x00\xff",
        b"<!doctype html><pre>\nopenapi: 3.0.0\n</pre>",
        b'{"message": "Not Found"',
        b'{"dependencies": {"swagger": "0.7.5"}}',
        b'[{"openapi": "3.0.0"}]',
        b"asyncapi: 2.0.0\ninfo: {}",
        b'window.options = {"openapi": "3.0.0", "paths": {}};',
    ],
)
def test_anything_else_is_not_a_document(body):
    assert parse_document(body) is None


def _levels(line, count):
    return HEAD + "a0: &a0 [x]\n" + "\n".join(line.format(n=n + 1, below=f"*a{n}") for n in range(count))


BROKEN = {
    "cut JSON": ('{"openapi": "3.0.0", "paths": {', "not valid JSON.*line 1"),
    "bad indentation": (HEAD + "a: b\n  c: d", "not valid YAML.*line 4"),
    "alias of itself": (HEAD + "a: &a [*a]", "no finished anchor"),
    "list as a key": (HEAD + "[a]: b", "not text"),
    "alias blow-up": (_levels("a{n}: &a{n} [{below}, {below}, {below}]", 40), "aliases expand"),
    "long text repeated": (HEAD + f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "aliases expand"),
    "deep through aliases": (_levels("a{n}: &a{n} [{below}]", 300), "nested"),
    "deep YAML": (HEAD + "a: " + "[" * 100_000, "nested"),
    "deep JSON": ('{"openapi": "3.0.0", "a": ' + "[" * 200 + "]" * 200 + "}", "nested"),
    "bottomless JSON": ('{"openapi": "3.0.0", "a": ' + "[" * 100_000, "nested"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_document_fails_quickly_and_names_the_cause(case):
    source, cause = BROKEN[case]
    started = time.process_time()
    with pytest.raises(WebError, match=cause):
        parse_document(source.encode())
    assert time.process_time() - started < 2
