"""A PDF's text, and the links behind it."""

import ctypes
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from automaton.errors import AutomatonError
from automaton.hosts import MAX_URL_CHARACTERS


def text_of(body: bytes) -> str:
    try:
        document = pypdfium2.PdfDocument(body)
        pages = [_page(document, page) for page in document]
    except pypdfium2.PdfiumError as error:
        raise AutomatonError(f"The PDF cannot be read: {error}") from None
    if not any(pages):
        raise AutomatonError("The PDF has no text, only pictures. Fetch it with save=true.")
    return "\n\n".join(f"[Page {number}]\n{text}" for number, text in enumerate(pages, 1))


def _page(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> str:
    # PDFium marks a word that was hyphenated at the end of a line with U+0002.
    text: str = page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\x02", "")
    unseen = (f"<{link}>" for link in dict.fromkeys(_links(document, page)) if link not in text)
    return "\n".join([text.strip(), *unseen]).strip()


def _links(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        # It is left empty by a link that is too long, or that leads to another page of the file.
        uri = ctypes.create_string_buffer(MAX_URL_CHARACTERS)
        raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), uri, len(uri))
        yield uri.value.decode(errors="replace")
