"""What the model is shown of each kind of response."""

import psutil
import pytest

from automaton.errors import AutomatonError
from automaton.web.reading import work
from tests.support.model import calls

URL = "https://port.example/news/today"
ARTICLE = """<!doctype html><title>Tides &amp; times</title>
<link rel=alternate type=application/rss+xml href=/feed><script>var token = "a1b2"</script>
<nav><a href="/about">About</a></nav>
<main><h2>Today</h2><form><p>High at <b>six</b>. <a href="../charts (new).html#top">Charts</a>,
<a href="javascript:go()">go</a>.</p></form><template>Unseen</template>
<table><tr><th>Port<th>Metres<tr><td>Bergen<td>1.4</table></main>
<footer>Made by the port</footer>"""
RSS = """<?xml version="1.0" encoding="windows-1251"?><!-- x --><rss version="2.0"><channel>
<title>Порт</title><item><title>Closed &amp;amp; quiet</title>
<link>https://a.example/1?x=1&amp;y=2</link>
<pubDate>Mon, 04 Jan 2027 08:00:00 GMT</pubDate>
<description>&lt;p&gt;For &lt;a href="/r"&gt;repairs&lt;/a&gt;
</description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Papers</title>
<entry><title>On x &lt; y</title>
<link href="/abs/1"/><updated>2027-01-04T08:00:00Z</updated>
<summary>If a&lt;b then c&gt;d.</summary></entry></feed>"""


def pdf(words, link=None):
    annotations = f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>" if link else ""
    stream = f"BT /F 12 Tf 20 100 Td ({words}) Tj ET"
    return f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents 4 0 R
/Annots[{annotations}]/Resources
<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj
trailer<</Root 1 0 R>>""".encode()


def read(body, kind):
    return work(body.encode() if isinstance(body, str) else body, URL, kind, "")


def test_html_is_its_main_text_with_absolute_links_and_its_menus_apart():
    text, margins, _, links = read(ARTICLE, "text/html")
    assert text.startswith("# Tides & times\n\n## Today")
    assert "High at **six**. [Charts](https://port.example/charts%20(new).html)" in text
    assert "| Bergen | 1.4 |" in text
    assert [word for word in ("a1b2", "Unseen", "About", "javascript") if word in text] == []
    assert "Made by the port" in margins
    assert {link.removeprefix("https://port.example") for link in links} == {
        *("/charts%20(new).html", "/feed", "/about")
    }


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("5×10<sup>6</sup> of H<sub>2</sub>O", "5×10^6^ of H~2~O"),
        ("<div id=app></div><noscript><p>A post</p></noscript>", "A post"),
        ("<p>Where <img src=f.png alt='x > 0'>", "Where x > 0"),
        ("<meta http-equiv=Refresh content='0; URL=/new'>", "<https://port.example/new>"),
        ("<frameset><frame src=/body></frameset>", "Frame: <https://port.example/body>"),
        ("<div role=tabpanel hidden>Second tab</div>", "Second tab"),
    ],
)
def test_what_a_reader_could_see_is_not_lost(html, text):
    assert text in read(html, "text/html").text


def test_every_link_that_is_shown_is_remembered():
    paths = ["/a", "/b", "/Apple_Inc.", "/Yahoo!", "/F_(x)", "/long/path"]
    html = "".join(f'<a href="{path}">https://port.example/lo…</a>' for path in paths)
    assert {f"https://port.example{path}" for path in paths} <= set(read(html, "text/html").links)
    sitemap = "<urlset><loc>https://a.example/?a=1&amp;b=2</loc></urlset>"
    assert read(sitemap, "text/xml").links == ["https://a.example/?a=1&b=2"]


@pytest.mark.parametrize(
    ("said", "link", "is_kept"),
    [
        ("/socketio/socket.io", "https://socket.io/docs/v4/", True),
        ("/latest/comments", "https://t.co/comments", True),
        ("/?q=evil.example/diary", "https://evil.example/diary?from=search", False),
        ("/?whois=diary.evil.example", "https://diary.evil.example/", False),
    ],
)
def test_only_a_link_that_carries_the_model_s_words_is_an_echo(said, link, is_kept):
    assert work(link.encode(), URL, "text/plain", said).links == [link] * is_kept


def test_a_page_that_is_only_links_keeps_them():
    rows = "".join(f'<article><a href="/{n}">Story {n}</a></article>' for n in range(30))
    assert len(read(f"<nav><a href=/x>x</a></nav>{rows}", "text/html").links) == 31


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<p>café “ø”".encode("cp1252"), "text/html; charset=ISO-8859-1"),
        ("<meta charset=windows-1252><p>café “ø”".encode("cp1252"), "text/html"),
        ("<meta charset=iso-8859-1><p>café “ø”".encode("cp1252"), "text/html"),
        ("café “ø”".encode("utf-16"), "text/csv"),
        ("<p>café “ø”".encode("utf-16"), "text/html"),
        ("<!DOCTYPE html><p>café “ø”".encode(), "application/octet-stream"),
        ("\ufeffcafé “ø”".encode(), "text/plain; charset=nonsense"),
        ("café “ø”".encode(), "text/plain; charset=zlib"),
    ],
)
def test_text_comes_out_the_same_however_it_was_labelled(body, kind):
    assert read(body, kind).text == "café “ø”"


def test_a_feed_is_its_items():
    feed = read(RSS.encode("cp1251"), "text/xml")
    text, links = feed.body, feed.links
    assert text.startswith("# Порт\n\n## Closed & quiet\nMon, 04 Jan")
    assert links == ["https://a.example/1?x=1&y=2", "https://port.example/r"]
    assert (
        "## On x < y\n2027-01-04T08:00:00Z\n<https://port.example/abs/1>\nIf a<b"
        in read(ATOM, "text/html").body
    )


def test_a_feed_s_body_is_never_taken_for_a_file_s_name(tmp_path):
    (tmp_path / "mine").write_text(ATOM)
    assert "Papers" not in read(str(tmp_path / "mine"), "application/atom+xml").body


def test_json_loses_its_padding_and_keeps_its_numbers():
    body = '{\n "p": 1.10, "n": 1e400, "at": "https:\\/\\/a.example\\/caf\\u00e9", "s": " \\" "}'
    text, _, _, links = read(body, "application/json")
    assert text == '{"p":1.10,"n":1e400,"at":"https://a.example/café","s":" \\" "}'
    assert links == ["https://a.example/caf%C3%A9"]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [(b"%PDF-1.4 torn", "cannot be read"), (pdf(""), "no text"), (b"\x89PNG\0\0", "save=true")],
)
def test_what_has_no_text_is_explained(body, complaint):
    with pytest.raises(AutomatonError, match=complaint):
        read(body, "application/octet-stream")


async def test_a_pdf_is_read_in_the_worker_and_its_links_are_remembered(rig, site):
    rig.set(web={"allowedHosts": ["127.0.0.1"]})
    link = site.serve("/data", "The data.", host="data.example")
    paper = site.serve("/paper", pdf("High at six.", link), "application/pdf")
    assert "[Page 1]\nHigh at six." in await rig.attempt("web_fetch", url=paper)
    assert "The data." in await rig.attempt("web_fetch", url=link)


async def test_a_page_that_takes_too_long_to_parse_is_given_up(rig, site, model):
    rig.set(web={"allowedHosts": ["127.0.0.1"], "maxSeconds": 2})
    url = site.serve(
        "/", "<rss><channel>" + "<item><title>&amp;x</title></item>" * 500_000, "text/xml"
    )
    model.will(calls("web_fetch", url=url), calls("web_fetch", url=site.serve("/next", "Next.")))
    await rig.ask()
    assert "could not be made readable within 2 seconds" in model.results()[0]
    assert "Next." in model.results()[1]
    assert [
        child for child in psutil.Process().children() if "automaton.web.job" in child.cmdline()
    ] == []
