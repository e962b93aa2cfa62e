"""JWTs from an issuer on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from pcmcp.config.model import CallerTerms
from pcmcp.config.oidc import Oidc
from pcmcp.errors import PcmcpError
from pcmcp.serving import issuer as issuing
from tests.support.site import tool
from tests.team.fleet import token

pytestmark = pytest.mark.anyio

AUDIENCE = "https://mcp.example.test/mcp"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.keys = {"one": rsa.generate_private_key(65537, 2048)}
        self.fetches = 0

    def token(self, key_id="one", key=None, algorithm="RS256", **claims):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "ann", "exp": time.time() + 600} | claims
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, None if algorithm == "none" else key or self.keys[key_id], algorithm, {"kid": key_id})

    def published(self):
        self.fetches += 1
        kinds = {True: jwt.algorithms.RSAAlgorithm, False: jwt.algorithms.ECAlgorithm}
        return [
            kinds[isinstance(key, rsa.RSAPrivateKey)].to_jwk(key.public_key(), as_dict=True) | {"kid": key_id}
            for key_id, key in self.keys.items()
        ]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        body = {"keys": self.server.published()} if self.path == "/keys" else {"issuer": url, "jwks_uri": f"{url}/keys"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_only_a_live_token_from_the_issuer_for_this_audience_gets_in(site, fleet, provider):
    oidc = {"issuer": provider.url, "audience": AUDIENCE}
    site.configure({"app": site.echo(tool("get", "read"), tool("add"), allow="write")}, oidc=oidc)
    (replica,) = await fleet.start(1)

    assert await replica.outcome(provider.token(), "add") == "ok"
    assert await replica.outcome(provider.token(scope="openid pcmcp:read"), "add") == "denied"
    assert await replica.outcome(await token("ann"), "get") == "ok"
    assert [entry["caller"] for entry in site.json("audit", "list")] == ["ann", "oidc:ann", "oidc:ann"]

    refused = {
        "expired": provider.token(exp=time.time() - 1),
        "endless": provider.token(exp=None),
        "early": provider.token(nbf=time.time() + 600),
        "wrong audience": provider.token(aud="https://other.example.test"),
        "no audience": provider.token(aud=None),
        "foreign issuer": provider.token(iss="https://other.example.test"),
        "foreign key": provider.token(key=rsa.generate_private_key(65537, 2048)),
        "another kind of key": provider.token(key=ec.generate_private_key(ec.SECP256R1()), algorithm="ES256"),
        "symmetric": provider.token(key="s" * 32, algorithm="HS256"),
        "unsigned": provider.token(algorithm="none"),
        "nameless": provider.token(sub=None),
        "garbage": "a.b.c",
    }
    responses = {fault: await replica.post(bearer, "tools/list") for fault, bearer in refused.items()}
    assert {fault: response.status_code for fault, response in responses.items()} == dict.fromkeys(refused, 401)
    assert provider.fetches == 1

    path = "/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="https://mcp.example.test{path}"' in responses["expired"].headers["www-authenticate"]
    metadata = (await replica.get(path)).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [provider.url])


async def test_a_new_key_is_fetched_and_known_ones_outlast_the_issuer(provider, monkeypatch):
    monkeypatch.setattr(issuing, "_BETWEEN_FETCHES_SECONDS", 0)
    issuer = issuing.Issuer(Oidc(provider.url, AUDIENCE, AUDIENCE))
    assert await issuer.identify(provider.token())
    provider.keys["two"] = ec.generate_private_key(ec.SECP256R1())
    assert await issuer.identify(provider.token("two", algorithm="ES256"))

    provider.shutdown()
    provider.server_close()
    monkeypatch.setattr(issuing, "_KEYS_SECONDS", 0)
    assert await issuer.identify(provider.token())
    with pytest.raises(PcmcpError, match="cannot be fetched"):
        await issuing.Issuer(Oidc(provider.url, AUDIENCE, AUDIENCE)).identify(provider.token())


@pytest.mark.parametrize(
    ("claims", "terms"),
    [
        ({}, CallerTerms(("a", "b"), "write")),
        ({"scope": "pcmcp:destructive pcmcp:server:b pcmcp:server:c"}, CallerTerms(("b",), "write")),
        ({"scp": ["pcmcp:read", "pcmcp:server:c"]}, CallerTerms((), "read")),
    ],
)
def test_scopes_narrow_the_config_s_terms_and_never_widen_them(claims, terms):
    settings = Oidc("", "", "", "email", CallerTerms(("a", "b"), "write"))
    assert issuing.identity_in({"email": "a@b.test", **claims}, settings) == ("oidc:a@b.test", terms)
    assert issuing.identity_in({"email": "a@b.test", "email_verified": False, **claims}, settings) is None


@pytest.mark.parametrize(
    ("oidc", "advice"),
    [
        ({"issuer": "http://login.example.test", "audience": AUDIENCE}, "must be an https URL"),
        ({"issuer": "https://login.example.test"}, "has no `audience`"),
        ({"issuer": "https://login.example.test", "audience": "api://pcmcp"}, "needs `resource`"),
    ],
)
def test_a_bad_section_is_explained(site, oidc, advice):
    site.configure({}, oidc=oidc)
    assert advice in site.run("serve", "--transport", "http", "--port", 0, ok=False).stderr
