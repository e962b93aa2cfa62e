import msgspec
import pytest
from pcmcp_net.cookies import MAX_COOKIES, MAX_PER_DOMAIN, Cookie, Jar
from pcmcp_net.origins import Url

NOW = 1_800_000_000


def sent(jar, url, now=NOW):
    return [f"{cookie.name}={cookie.value}" for cookie in jar.for_request(Url.parse(url), now)]


def jar_with(url, *headers):
    jar = Jar()
    for header in headers:
        jar.receive(header, Url.parse(url), NOW)
    return jar


@pytest.mark.parametrize(
    ("source", "header", "destination", "is_sent"),
    [
        ("http://a.test/", "k=v", "http://a.test:81/x", True),
        ("http://a.test/", "k=v", "http://b.a.test/", False),
        ("http://b.a.test/", "k=v; Domain=.A.test", "http://c.a.test/", True),
        ("http://a.test/", "k=v; Domain=a.test", "http://nota.test/", False),
        ("http://a.test/", "k=v; Domain=b.test", "http://b.test/", False),
        ("http://a.test/", "k=v; Domain=test", "http://b.test/", False),
        ("http://a.co.uk/", "k=v; Domain=co.uk", "http://b.co.uk/", False),
        ("http://localhost/", "k=v; Domain=localhost; Secure", "http://localhost/", True),
        ("http://10.0.0.1/", "k=v; Domain=10.0.0.1", "http://10.0.0.1/", True),
        ("http://10.0.0.1/", "k=v; Domain=0.0.1", "http://11.0.0.1/", False),
        ("http://[::1]/", "k=v; Secure", "http://[::1]/", True),
        ("http://a.test/x/y", "k=v", "http://a.test/x/z", True),
        ("http://a.test/x/y", "k=v", "http://a.test/", False),
        ("http://a.test/", "k=v; Path=/x", "http://a.test/xy", False),
        ("https://a.test/", "k=v; Secure", "http://a.test/", False),
        ("http://a.test/", "k=v; Secure", "https://a.test/", False),
        ("https://a.test/", "__Host-k=v; Secure; Path=/", "https://a.test/", True),
        ("https://a.test/", "__Host-k=v; Secure; Domain=a.test", "https://a.test/", False),
        ("https://a.test/", "__Secure-k=v", "https://a.test/", False),
        ("http://a.test/", "k=v; Expires=Thu, 01-Jan-1970 00:00:00 GMT", "http://a.test/", False),
        ("http://a.test/", "k=v; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "http://a.test/", True),
        ("http://a.test/", "k=v; Expires=soon; Max-Age=x", "http://a.test/", True),
        pytest.param("http://a.test/", "k=" + "v" * 5000, "http://a.test/", False, id="oversized"),
    ],
)
def test_where_a_cookie_goes(source, header, destination, is_sent):
    assert bool(sent(jar_with(source, header), destination)) is is_sent


def test_cookies_are_replaced_deleted_and_expire():
    jar = jar_with("http://a.test/", "a=1", "b=1; Max-Age=60", "c=1", 'a="x=y"', "c=; Max-Age=0")
    assert sent(jar, "http://a.test/") == ['a="x=y"', "b=1"]
    assert sent(jar, "http://a.test/", NOW + 61) == ['a="x=y"']


def test_plain_http_cannot_replace_a_secure_cookie():
    jar = jar_with("https://a.test/", "k=real; Secure")
    jar.receive("k=forged", Url.parse("http://a.test/"), NOW)
    assert sent(jar, "https://a.test/") == ["k=real"]


def test_a_flood_is_bounded_and_spares_other_hosts():
    jar = jar_with("http://a.test/", "session=1")
    for number in range(MAX_COOKIES + 1):
        jar.receive(f"k{number}=v", Url.parse("http://b.test/"), NOW)
    assert (sent(jar, "http://a.test/"), len(sent(jar, "http://b.test/"))) == (["session=1"], MAX_PER_DOMAIN)
    assert len(Jar(Cookie("k", "v", f"h{number}.test") for number in range(1000)).live(NOW)) == MAX_COOKIES


def test_a_cookie_can_be_stored_and_does_not_show_its_value():
    cookies = jar_with("https://a.test/", "k=hush; Secure; SameSite=lax; Max-Age=5").live(NOW)
    assert msgspec.json.decode(msgspec.json.encode(cookies), type=list[Cookie]) == cookies
    assert "hush" not in repr(cookies)
