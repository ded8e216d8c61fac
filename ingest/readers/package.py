"""The zip archives of XML that office files and books are."""

from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.failures import LOCKED
from retriever.ingest.readers.metadata import read_date

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_PACKING_RATIO = 100
ALWAYS_UNPACKED_BYTES = 50_000_000

Element = Any  # lxml has no type annotations

_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# Libraries that write office files leave their own name, and the date of their template.
_LIBRARY_NAMES = ("python-docx", "openpyxl", "Apache POI")
_TEMPLATE_DATES = ("2013-12-23T23:15:00Z", "2013-01-27T09:14:16Z", "2013-01-27T09:15:58Z", "2006-09-16T00:00:00Z")


class Package:
    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLD_OFFICE_SIGNATURE):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise ReadError(LOCKED)
            raise ReadError("The file is in an Office 97-2003 format under a newer extension. Save it in the new one.")
        self._archive = ZipFile(BytesIO(data))
        self.names = set(self._archive.namelist())
        members = self._archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            raise ReadError(LOCKED)
        # zipfile never unpacks more than a member declares, so the declared sizes can be trusted.
        size = sum(member.file_size for member in members)
        limit = min(max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * len(data)), MAX_UNPACKED_BYTES)
        if size > limit:
            raise ReadError(f"The file unpacks to {size // 10**6} MB, past its limit of {limit // 10**6} MB. Split it.")

    def read(self, name: str) -> bytes:
        return self._archive.read(name)

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name))

    def optional_xml(self, name: str) -> Element:
        return self.xml(name) if name in self.names else etree.Element("missing")

    def holds(self, folder: str) -> bool:
        return any(name.startswith(folder) for name in self.names)

    def office_content(self, blocks: list[Block]) -> Content:
        """The blocks with the properties of a Word, PowerPoint or Excel file."""
        core = self.optional_xml("docProps/core.xml")
        author, created, modified = (find_text(core, name) for name in ("creator", "created", "modified"))
        return Content(
            blocks,
            title=find_text(core, "title"),
            author="" if author in _LIBRARY_NAMES else author,
            created_at=None if created in _TEMPLATE_DATES else read_date(created),
            modified_at=None if modified in _TEMPLATE_DATES else read_date(modified),
        )


def parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(data, parser)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def find_text(element: Element, name: str) -> str:
    """The text of the first descendant of this name, in any namespace."""
    return str(element.findtext(f".//{{*}}{name}", "")).strip()


def attribute(element: Element | None, name: str) -> str:
    """The attribute of this name in any namespace, or nothing where it or the element is missing."""
    attributes = () if element is None else element.items()
    return next((str(value) for key, value in attributes if key.rpartition("}")[2] == name), "")
