"""EPUB books, in the order of their spine."""

import posixpath
from urllib.parse import unquote

from retriever.errors import ReadError
from retriever.ingest.blocks import Content
from retriever.ingest.readers.failures import ONLY_PICTURES
from retriever.ingest.readers.html import decode_html, fragment_blocks
from retriever.ingest.readers.metadata import read_date
from retriever.ingest.readers.package import Package, find_text


def read_epub(data: bytes) -> Content:
    package = Package(data)
    path = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(path)
    items = {item.get("id"): item for item in book.iter("{*}item")}
    ciphers = package.optional_xml("META-INF/encryption.xml").iter("{*}CipherReference")
    encrypted = {unquote(cipher.get("URI", "")) for cipher in ciphers}
    content = Content(
        [],
        title=find_text(book, "title"),
        author=", ".join(creator.text for creator in book.iter("{*}creator") if creator.text),
        created_at=read_date(find_text(book, "date")),
        modified_at=read_date(find_text(book, "meta[@property='dcterms:modified']")),
    )
    for reference in dict.fromkeys(entry.get("idref") for entry in book.iter("{*}itemref")):
        item = items.get(reference, {})
        name = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(item.get("href", reference))))
        if name in encrypted:
            raise ReadError("The book is encrypted for copy protection. Use a copy without it.")
        if name not in package.names:
            content.problems.append(f"The chapter {name} is missing from the book.")
        elif "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split():
            content.blocks += fragment_blocks(decode_html(package.read(name)))
    if not content.blocks and any(item.get("media-type", "").startswith("image/") for item in items.values()):
        raise ReadError(ONLY_PICTURES)
    return content
