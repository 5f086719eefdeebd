"""Addresses as pure values. Nothing here connects or looks anything up."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automaton import hosts
from automaton.hosts import Address

PRIVATE = """
    0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 192.168.1.1
    192.0.0.192 198.18.0.1 168.63.129.16 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fc00::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("ip", PRIVATE.split())
def test_every_class_of_private_address_is_known(ip):
    assert not hosts.is_public(ip_address(ip))


@pytest.mark.parametrize("ip", ["1.1.1.1", "172.32.0.1", "2606:4700::1111", "64:ff9b::1.1.1.1"])
def test_public_addresses_are_public(ip):
    assert hosts.is_public(ip_address(ip))


@given(st.ip_addresses(v=4, network="10.0.0.0/8") | st.ip_addresses(v=4, network="127.0.0.0/8"))
def test_no_spelling_hides_a_private_address(ip: IPv4Address):
    octal, sixes = ".".join(f"0{byte:o}" for byte in ip.packed), f"::ffff:{ip}"
    tunnel = IPv6Address(0x2002 << 112 | int(ip) << 80)
    for host in (ip, f"{ip}.", int(ip), hex(int(ip)), octal, f"[{sixes}]", f"[{tunnel}]"):
        assert hosts.looks_private(Address.parse(f"http://{host}/").host)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST.", "a.localhost", "nas", "①②⑦.0.0.1"])
def test_local_names_are_private_without_a_lookup(host):
    assert hosts.looks_private(Address.parse(f"http://{host}/").host)


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("Example.COM", "https://example.com/"),
        (" HTTPS://example.com.:443/a b?q=é#top ", "https://example.com/a%20b?q=%C3%A9"),
        ("example.com:8080/x", "https://example.com:8080/x"),
        ("http://bücher.example/%C3%A9", "http://xn--bcher-kva.example/%C3%A9"),
        ("http://[::1]:81", "http://[::1]:81/"),
    ],
)
def test_a_url_has_one_spelling(typed, spelt):
    assert str(Address.parse(typed)) == spelt


@pytest.mark.parametrize(
    "url",
    [
        *("file:///etc/passwd", "ftp://example.com", "javascript:alert(1)", "", "https://"),
        *("https://github.com@evil.example/", "https://github.com\\.evil.example/"),
        *("https://a b.example/", "http://a.example:99999/", "https://a.example/" + "x" * 2000),
    ],
)
def test_what_is_not_plainly_a_web_address_is_refused(url):
    with pytest.raises(ValueError, match=r"^(should|has|is) "):
        Address.parse(url)


@given(st.text("ab1.:/?#@%[]\\ \né", max_size=25))
def test_spelling_a_url_again_changes_nothing(rest):
    address = None
    with suppress(ValueError):
        address = Address.parse(f"https://{rest}")
    assert address is None or Address.parse(str(address)) == address


@pytest.mark.parametrize(
    ("site", "url", "covered"),
    [
        ("https://Example.com/", "http://docs.example.com/x", True),
        ("*.example.com", "https://a.example.com", True),
        ("example.com", "https://notexample.com", False),
        ("example.com", "https://example.com.evil.example", False),
        ("localhost:8080", "http://localhost:8080/", True),
        ("localhost:8080", "http://localhost:9090/", False),
        ("::1", "http://[::1]:9/", True),
    ],
)
def test_a_listed_site_covers_its_subdomains_and_no_neighbour(site, url, covered):
    assert Address.parse(url).is_under([hosts.site_of(site)]) is covered


def test_links_end_where_a_reader_would_end_them():
    text = (
        "See https://a.example/x. Or [this](https://b.example/Foo_(bar)), <https://c.example/?q=1>"
        ' and "https://d.example/y"; 见https://e.example/z。'
    )
    assert [f"{link.host[0]}{link.target}" for link in hosts.links_in(text)] == [
        *("a/x", "b/Foo_(bar)", "c/?q=1", "d/y", "e/z")
    ]


def test_files_and_mail_addresses_name_no_host():
    said = (
        "Read www.tides.example and Harbour.org/news, then https://blog.example/a?u=x.com. Save"
        " notes.md with run.sh, mail me@private.com, and skip http://192.168.0.1 and report.com.txt"
    )
    assert hosts.named_in(said) == {"tides.example", "harbour.org", "blog.example"}
