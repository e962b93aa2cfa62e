import pytest
from pcmcp_autoweb.openapi.security import credentials_for
from pcmcp_net.messages import Credentials, WebError

from tests.openapi.documents import BASE, FORM, STRING, body, load, openapi, parameter, record, swagger

SCHEMES = {
    "basic": {"type": "http", "scheme": "Basic"},
    "bearer": {"type": "http", "scheme": "bearer"},
    "oauth": {"type": "oauth2"},
    "oidc": {"type": "openIdConnect"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Shop"},
    "query": {"type": "apiKey", "in": "query", "name": "k"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
}


def secured(node=None, schemes=SCHEMES, **more):
    return load(openapi({"/a": {"post": node or {}}}, components={"securitySchemes": schemes}, **more))


def credentials(api, **values):
    return credentials_for(api.schemes, api.operations[0], BASE, values)


@pytest.mark.parametrize(
    ("name", "secret", "expected"),
    [
        ("basic", "ann:pä:ss", {"headers": {"Authorization": "Basic YW5uOnDDpDpzcw=="}}),
        ("basic", "key", {"headers": {"Authorization": "Basic a2V5Og=="}}),
        ("bearer", "abc\n", {"headers": {"Authorization": "Bearer abc"}}),
        ("oauth", "Bearer abc", {"headers": {"Authorization": "Bearer abc"}}),
        ("oidc", "abc", {"headers": {"Authorization": "Bearer abc"}}),
        ("header", "token abc", {"headers": {"X-Shop": "token abc"}}),
        ("query", "a&b", {"query": {"k": "a&b"}}),
        ("cookie", "abc", {"cookies": {"sid": "abc"}}),
    ],
)
def test_each_scheme(name, secret, expected):
    assert credentials(secured(security=[{name: []}]), **{name: secret}) == Credentials(BASE, **expected)


def test_swaggers_schemes():
    api = load(swagger({"/a": {"get": {}}}, securityDefinitions={"login": {"type": "basic"}}))
    assert credentials(api, login="a:b").headers == {"Authorization": "Basic YTpi"}


def test_the_first_alternative_that_is_fully_supplied():
    api = secured(security=[{}, {"header": [], "query": []}, {"cookie": []}, {"bearer": []}])
    assert credentials(api, header="h", cookie="c", bearer="b") == Credentials(BASE, cookies={"sid": "c"})
    assert credentials(api, header="h", query="q", cookie="c") == Credentials(BASE, {"X-Shop": "h"}, {"k": "q"})
    assert credentials(api, header="h", basic="a:b") == Credentials(BASE)


def test_an_operation_can_opt_out():
    assert credentials(secured({"security": []}, security=[{"query": []}]), query="q") == Credentials(BASE)


def test_with_no_requirement_what_is_supplied_is_used():
    assert credentials(secured(), query="q", unknown="u") == Credentials(BASE, query={"k": "q"})


@pytest.mark.parametrize(("name", "secret"), [("bearer", "hunter2\r\nX: y"), ("cookie", "hunter2; admin=1")])
def test_a_secret_that_cannot_be_sent_is_refused_without_being_quoted(name, secret):
    with pytest.raises(WebError, match=name) as refusal:
        credentials(secured(), **{name: secret})
    assert "hunter2" not in str(refusal.value)


def test_an_unsupported_scheme_is_a_warning():
    api = secured(schemes={"old": {"type": "http", "scheme": "digest"}})
    assert api.schemes == {}
    assert "digest" in api.warnings[0]


def test_credential_parameters_come_from_the_vault_and_not_from_arguments():
    headers = [parameter(name, "header", required=True) for name in ("x-shop", "X-Api-Key", "Idempotency-Key")]
    cursor = parameter("token", "query", description="The next page")
    api = secured({"parameters": [*headers, cursor]}, security=[{"bearer": []}])
    assert list(api.operations[0].schema["properties"]) == ["Idempotency-Key", "token"]
    supplied = {"bearer": "b", "header": "h", "X-Api-Key": "k"}
    assert credentials(api, **supplied).headers == {"Authorization": "Bearer b", "X-Shop": "h", "X-Api-Key": "k"}
    del supplied["header"]
    assert credentials(api, **supplied).headers == {"Authorization": "Bearer b", "X-Api-Key": "k"}
    assert credentials(api, bearer="b").headers == {"Authorization": "Bearer b"}


def test_a_forms_own_token_is_optional():
    form = record("token", "text", token=STRING | {"description": "Authentication token."}, text=STRING)
    assert secured(body(form, FORM)).operations[0].schema["required"] == ["text"]
