"""Every test here runs on the fake network, so that even a broken guard could reach nothing but the test's servers."""

import datetime
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pcmcp_net import transport
from pcmcp_net.client import WebClient
from pcmcp_net.guard import AddressRefused
from pcmcp_net.messages import Outgoing, Reach, WebError

from tests.net.fakes import PUBLIC, FakeNetwork
from tests.support.web_server import WebServer, redirect

pytestmark = pytest.mark.anyio


async def get(url, fake, **reach):
    async with WebClient(Reach(**reach), network=fake.network) as client:
        return await client.send(Outgoing("GET", url))


async def test_a_name_is_resolved_once_and_that_address_dialled(server):
    fake = FakeNetwork({"site.test": [PUBLIC]}, {PUBLIC: server})
    await get("http://site.test/", fake)
    assert (fake.resolved, fake.dialled) == (["site.test"], [(PUBLIC, 80)])
    assert server.last("/").headers["host"] == "site.test"


async def test_one_private_answer_refuses_the_name_and_says_the_fix():
    fake = FakeNetwork({"site.test": [PUBLIC, "10.0.0.1"]})
    with pytest.raises(AddressRefused, match=r"pcmcp web add http://site\.test --allow-private.*net\.allow_private"):
        await get("http://site.test/", fake)
    assert not fake.dialled


async def test_private_reach_is_for_one_exact_origin(server):
    fake = FakeNetwork({"site.test": ["10.0.0.1"]}, {"10.0.0.1": server})
    allowed = frozenset({"http://site.test"})
    await get("http://site.test/", fake, private_origins=allowed)
    await get("http://site.test:81/", fake, any_private=True)
    for url in ("http://site.test:81/", "https://site.test/", "http://10.0.0.1/"):
        with pytest.raises(AddressRefused):
            await get(url, fake, private_origins=allowed)


@pytest.mark.parametrize("host", ["site.test", "169.254.169.254", "0xa9fea9fe", "[::ffff:a9fe:a9fe]"])
async def test_nothing_allows_a_metadata_address(host):
    fake = FakeNetwork({"site.test": ["169.254.169.254"]})
    with pytest.raises(AddressRefused, match="No setting allows"):
        await get(f"http://{host}/", fake, any_private=True, private_origins=frozenset({f"http://{host}"}))
    assert not fake.dialled


async def test_a_name_that_changes_its_answer_is_caught_at_the_redirect(server):
    fake = FakeNetwork({"site.test": [PUBLIC]}, {PUBLIC: server})

    def rebind(_):
        fake.names["site.test"] = ["10.0.0.1"]
        return redirect("/again", headers={"Connection": "close"})

    server.routes["/"] = rebind
    with pytest.raises(AddressRefused):
        await get("http://site.test/", fake)
    assert fake.dialled == [(PUBLIC, 80)]


async def test_the_next_address_is_tried(server):
    fake = FakeNetwork({"site.test": ["2606:4700::1", PUBLIC]}, {PUBLIC: server})
    assert (await get("http://site.test/", fake)).status == 404


async def test_proxy_variables_are_ignored_and_failures_say_so(server, other, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other.origin)
    fake = FakeNetwork({"site.test": [PUBLIC], "down.test": ["8.8.8.8"]}, {PUBLIC: server})
    await get("http://site.test/", fake)
    assert not other.connections
    with pytest.raises(WebError, match=r"not found.*proxy variable"):
        await get("http://missing.test/", fake)
    with pytest.raises(WebError, match=r"Could not connect to http://down\.test"):
        await get("http://down.test/", fake)


@pytest.fixture
def secure_server(tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=site.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("site.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "site.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    transport._tls_context.cache_clear()
    with WebServer({"/": "secure"}, tls=context) as server:
        yield server
    transport._tls_context.cache_clear()


async def test_tls_checks_the_name_not_the_address(secure_server):
    fake = FakeNetwork({"site.test": [PUBLIC], "wrong.test": [PUBLIC]}, {PUBLIC: secure_server})
    assert (await get("https://site.test/", fake)).body == b"secure"
    with pytest.raises(WebError, match="certificate was refused"):
        await get("https://wrong.test/", fake)
