"""Small office files, books and Outlook messages, made for the tests."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

WORD = 'xmlns="urn:word" xmlns:w="urn:word"'


def zipped(members):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def saved(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def docx(body, others=None, **parts):
    link = '<Relationship Type="urn:relationships/officeDocument" Target="word/document.xml"/>'
    parts["document"] = f"<body>{body}</body>"
    members = {f"word/{name}.xml": f"<{name} {WORD}>{xml}</{name}>" for name, xml in parts.items()}
    return zipped({"_rels/.rels": f"<Relationships>{link}</Relationships>", **members, **(others or {})})


def xlsx(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def epub(chapters, spine, others=None):
    items = "".join(f'<item id="{name}" href="{name}.xhtml" media-type="application/xhtml+xml"/>' for name in chapters)
    order = "".join(f'<itemref idref="{name}"/>' for name in spine)
    book = f"<package><title>Tides</title><creator>Port Office</creator><date>1913</date>{items}{order}</package>"
    pages = {f"book/{name}.xhtml": f"<html><head><title/></head>{body}</html>" for name, body in chapters.items()}
    container = '<container><rootfile full-path="book/book.opf"/></container>'
    return zipped({"META-INF/container.xml": container, "book/book.opf": book, **pages, **(others or {})})


def msg(subject, body, attachments):
    tree = _properties(struct.pack("<8x4I8x", 0, 0, 0, len(attachments)), {0x0037: subject, 0x1000: body})
    for number, (name, data) in enumerate(attachments.items()):
        tree[f"__attach_version1.0_#{number:08X}"] = _properties(bytes(8), {0x3707: name, 0x3701: data})
    return compound_file(tree)


def _properties(index, values):
    streams = {}
    for number, value in values.items():
        kind, data = (0x001F, value.encode("utf-16-le")) if isinstance(value, str) else (0x0102, value)
        streams[f"__substg1.0_{number:04X}{kind:04X}"] = data
        index += struct.pack("<HHIII", kind, number, 6, len(data), 0)
    return {"__properties_version1.0": index, **streams}


def compound_file(tree):
    """Nested dictionaries of short streams as the container that Outlook and encrypted Office files use."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small, small_chain = [None], bytearray(), []

    def entry(name, kind, sibling, child, start, size):
        name = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, free, sibling, child, start, size)

    def store(children):
        last = free
        for name, value in children.items():
            if isinstance(value, dict):
                entries.append(entry(name, 1, last, store(value), 0, 0))
            else:
                start, count = len(small_chain), len(value) // 64 + 1
                entries.append(entry(name, 2, last, free, start, len(value)))
                small_chain.extend([*range(start + 1, start + count), end])
                small.extend(value.ljust(count * 64, b"\0"))
            last = len(entries) - 1
        return last

    def sectors(data, filler=b"\0"):
        start, count = len(chain), -(-len(data) // 512)
        chain.extend([*range(start + 1, start + count), end])
        body.extend(data.ljust(count * 512, filler))
        return start

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(512, b"\xff")

    top, chain, body = store(tree), [0xFFFFFFFD], bytearray()
    entries[0] = entry("Root Entry", 5, free, top, sectors(small), len(small))
    small_table, directory = sectors(table(small_chain)), sectors(b"".join(entries))
    fields = (0x3E, 3, 0xFFFE, 9, 6, 0, 1, directory, 0, 4096, small_table, 1, end, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", *fields)
    return header.ljust(512, b"\xff") + table(chain) + bytes(body)
