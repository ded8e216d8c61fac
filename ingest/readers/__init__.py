"""Files in, blocks out. The extension picks the reader, which is imported when it is first needed."""

from collections.abc import Callable
from pkgutil import resolve_name

from retriever.errors import InputError, ReadError
from retriever.ingest.blocks import Content
from retriever.ingest.readers.characters import one_line
from retriever.ingest.readers.failures import as_read_error
from retriever.ingest.readers.metadata import real_title

Converter = Callable[[bytes], Content | str]

_IMAGES = "png jpg jpeg tif tiff bmp gif webp"
_EXTENSIONS = {
    "plain:read_text": "txt text rst",
    "plain:read_markdown": "md markdown mdx",
    "html:read_html": "html htm xhtml",
    "pdf:read_pdf": "pdf",
    "docx:read_docx": "docx docm",
    "pptx:read_pptx": "pptx pptm",
    "sheets:read_xlsx": "xlsx xlsm",
    "sheets:read_csv": "csv tsv",
    "odt:read_odt": "odt",
    "rtf:read_rtf": "rtf",
    "epub:read_epub": "epub",
    "json:read_json": "json",
    "json:read_json_lines": "jsonl ndjson",
    "mail:read_eml": "eml",
    "mail:read_msg": "msg",
    "image:read_image": _IMAGES,
}
_READERS = {extension: reader for reader, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_converters: dict[str, Converter] = {}


def read(name: str, data: bytes) -> Content:
    """The text and properties of the file called `name`. Raises ReadError with the cause when it cannot be read."""
    extension = extension_of(name)
    if not can_read(name):
        raise ReadError(
            f"There is no reader for {f'.{extension} files' if extension else 'files without an extension'}. "
            f"Save it as one of {', '.join(sorted({*_READERS, *_converters}))}, or register a converter."
        )
    if not data:
        return Content([])
    reader = _converters.get(extension) or resolve_name(f"{__name__}.{_READERS[extension]}")
    with as_read_error(extension):
        content = reader(data)
        if isinstance(content, str):
            content = read("converted.md", content.encode(errors="replace"))
    if content.blocks:
        content.blocks[0].gap = ""
    content.title, content.author = real_title(content.title), one_line(content.author)
    return content


def can_read(name: str) -> bool:
    return extension_of(name) in _converters or extension_of(name) in _READERS


def has_page_images(name: str) -> bool:
    return extension_of(name) in ("pdf", *_IMAGES.split())


def converters() -> dict[str, Converter]:
    """Those registered so far, by extension."""
    return _converters.copy()


def register_converter(extension: str, function: Converter) -> None:
    """Reads files with this extension by `function`, which returns Content, plain text or Markdown."""
    key = extension.lower().removeprefix(".")
    if not key or "." in key:
        raise InputError(f"{extension!r} is not a file extension. Give the part after the last dot, such as 'tex'.")
    _converters[key] = function


def extension_of(name: str) -> str:
    _, dot, extension = name.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""
