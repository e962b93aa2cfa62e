"""Classification and spelling only: nothing here opens a socket."""

import subprocess
import sys
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pcmcp_net.addresses import Zone, zone_of
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url, origin_of

ZONES = {
    Zone.PUBLIC: "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::",
    Zone.PRIVATE: "127.0.0.1 127.9.9.9 10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 ::1 fc00::1 fec0::1 "
    "2001:db8::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001:0:808:808::80ff:fffe 2606::5efe:a00:1",
    Zone.FORBIDDEN: "169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fe80::1 "
    "fd20:ce::254 0.0.0.0 :: 224.0.0.1 255.255.255.255 ff02::1 64:ff9b:1::1 2001:0:808:808::5601:5601",
}


@pytest.mark.parametrize(("address", "zone"), [(each, zone) for zone in ZONES for each in ZONES[zone].split()])
def test_zones(address, zone):
    assert zone_of(ip_address(address)) is zone


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_does_not_change_its_zone(address):
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", 0x2002 << 112 | int(address) << 80):
        assert zone_of(IPv6Address(wrapped)) is zone_of(address)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        (" HTTP://Example.COM:80/a?b#c", "http://example.com"),
        ("https://example.com:443", "https://example.com"),
        ("https://example.com:80?x", "https://example.com:80"),
        ("https://faß.example/", "https://xn--fa-hia.example"),
        ("http://[0:0::1]:8080/", "http://[::1]:8080"),
        ("http://good.example:pw@bad.example/", "http://bad.example"),
        ("http://good.example\\@bad.example/", "http://good.example"),
        ("http://good.example#@bad.example/", "http://good.example"),
        *(
            (f"http://{host}/", "http://127.0.0.1")
            for host in ("2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "%31%32%37.1", "１２７。０.０.１")
        ),
    ],
)
def test_origins(url, origin):
    assert origin_of(url) == origin


@pytest.mark.parametrize(
    "host", ["", "a b", "a..b", "a:0", "a:70000", "a:x", "[::1", "[fe80::1%25eth0]", "1.2.3.4.5", "256.1.1.1", "09.1"]
)
def test_a_bad_host_is_refused(host):
    with pytest.raises(WebError, match="no valid host"):
        origin_of(f"http://{host}")


@pytest.mark.parametrize("url", ["file:///etc/hosts", "javascript:alert(1)", "ftp://a/", "example.com", "//a", ""])
def test_only_web_addresses_have_an_origin(url):
    with pytest.raises(WebError, match="start with http"):
        origin_of(url)


@pytest.mark.parametrize(
    ("reference", "result"),
    [
        ("", "http://a/b/c?q"),
        ("#f", "http://a/b/c?q#f"),
        ("?", "http://a/b/c?"),
        ("d e?é", "http://a/b/d%20e?%C3%A9"),
        ("../../../d/.", "http://a/d/"),
        ("/x%2Fy//z", "http://a/x%2Fy//z"),
        ("/\\b/c", "http://b/c"),
        ("https://b", "https://b/"),
    ],
)
def test_references(reference, result):
    assert str(Url.parse("http://a/b/c?q#old").join(reference)) == result


@given(st.text(alphabet="ab1.:/\\?#@%[]é \n\x00"))
def test_an_address_reads_back_the_same(text):
    with suppress(WebError):
        url = Url.parse("http://a/").join(text)
        assert str(url).isascii()
        assert Url.parse(str(url)) == url


def test_origins_load_without_the_heavy_libraries():
    code = "import sys, pcmcp_net.origins; sys.exit(bool({'httpcore2', 'idna', 'playwright'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
