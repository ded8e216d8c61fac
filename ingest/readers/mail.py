"""Mail with its attachments: EML files and Outlook's MSG files."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from email import message_from_bytes, policy
from typing import Any

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers import read
from retriever.ingest.readers.characters import clean, decode, one_line
from retriever.ingest.readers.html import fragment_blocks
from retriever.ingest.readers.metadata import read_date
from retriever.ingest.readers.plain import text_content

MAX_NESTING = 20  # messages attached to messages

_nesting = ContextVar("nesting", default=0)
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SEALED = "The message is encrypted or sealed in a signature. Save a decrypted copy from your mail program."
_CONTENT_ID, _RTF_BODY = 0x3712, 0x1009  # Outlook's numbers for these properties


def read_eml(data: bytes) -> Content:
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(name in message for name in ("from", "to", "subject", "date", "content-type")):
        raise ReadError("The file has no mail headers. Give it the extension of its real format.")
    if message.get_content_type() in _ENCRYPTED:
        raise ReadError(_SEALED)
    people = {name: str(message.get(name, "")) for name in ("From", "To", "Cc")}
    sent = read_date(getattr(message["date"], "datetime", None))
    content = _heading(str(message.get("subject", "")), people, sent)
    attachments = []
    for part in _parts(message):
        kind = part.get_content_type()
        if kind == "message/rfc822":
            attachments.append(("message.eml", part.get_payload(0).as_bytes()))
        elif kind in ("text/plain", "text/html") and not part.get_filename():
            text = _text(part)
            content.blocks += fragment_blocks(text) if kind == "text/html" else text_content(text).blocks
        elif not _is_decoration(kind, bool(part["content-id"]) and not part.is_attachment()):
            attachments.append((_file_name(part.get_filename(), kind), _payload(part)))
    for name, payload in attachments:
        _attach(content, name, payload)
    return content


def read_msg(data: bytes) -> Content:
    from oxmsg import Message

    message = Message.load(data)
    if message.message_class.upper() == "IPM.NOTE.SMIME":
        raise ReadError(_SEALED)
    recipients = ", ".join(f"{one.name} <{one.email_address}>" for one in message.recipients)
    content = _heading(message.subject, {"From": message.sender or "", "To": recipients}, read_date(message.sent_date))
    if (body := clean(message.body or "")).strip():
        content.blocks += text_content(body).blocks
    elif markup := message.html_body:
        content.blocks += fragment_blocks(markup)
    elif message.properties.binary_prop_value(_RTF_BODY):
        content.problems.append("The body is stored only as compressed RTF and was not read. Save it as an EML file.")
    for attachment in message.attachments:
        kind = attachment.mime_type or ""
        name = "message.eml" if kind == "multipart/signed" else _file_name(attachment.file_name, kind)
        if attachment.file_bytes is None:
            content.problems.append(f"Attachment {name}: It is an Outlook item or a link. Save it as a file.")
        elif not _is_decoration(kind, bool(attachment.properties.str_prop_value(_CONTENT_ID))):
            _attach(content, name, attachment.file_bytes)
    return content


def _heading(subject: str, people: dict[str, str], sent: datetime | None) -> Content:
    lines = [f"{role}: {one_line(names)}" for role, names in people.items() if names.strip()]
    lines += [f"Date: {sent:%Y-%m-%d %H:%M %z}"] if sent else []
    blocks = [Block(one_line(subject), "heading", level=1), Block("\n".join(lines))]
    return Content([block for block in blocks if block.text], title=subject, author=people["From"], created_at=sent)


def _parts(part: Any) -> Iterator[Any]:
    """The leaves of a message, with only one of each set of alternatives."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
    elif part.get_content_subtype() == "alternative":
        # The later one is the richer. The plain one is often only a note that says so.
        choices = [list(_parts(child)) for child in part.iter_parts()]
        yield from next((leaves for leaves in reversed(choices) if any(map(_has_body, leaves))), [])
    else:
        for child in part.iter_parts():
            yield from _parts(child)


def _has_body(part: Any) -> bool:
    kind = part.get_content_type()
    return bool(fragment_blocks(_text(part)) if kind == "text/html" else kind == "text/plain" and _text(part).strip())


def _text(part: Any) -> str:
    text = decode(part.get_payload(decode=True) or b"", part.get_content_charset())
    if part.get_param("format") == "flowed":  # a space before a line end marks where the sender wrapped it
        text = re.sub(r"(?<!^--) \n(?=[^>\n])", "" if part.get_param("delsp") == "yes" else " ", text, flags=re.M)
    return text


def _payload(part: Any) -> bytes:
    """An attachment's bytes. Text is made UTF-8, since its reader will not see the charset that the mail names."""
    if part.get_content_maintype() == "text" and part.get_content_charset():
        with suppress(ReadError):  # its reader reports this, and the message stands
            return _text(part).encode()
    return part.get_payload(decode=True) or b""


def _is_decoration(kind: str, inline: bool) -> bool:
    """Signatures, and the logos that a body shows."""
    return kind in _SIGNATURES or (inline and kind.startswith("image/"))


def _file_name(given: str | None, kind: str) -> str:
    name = one_line(given or "") or "unnamed"
    return name if "." in name else name + (mimetypes.guess_extension(kind) or "")


def _attach(content: Content, name: str, data: bytes) -> None:
    """Adds an attachment's text under its name. One that fails is noted, and the message stands."""
    outer = _nesting.set(_nesting.get() + 1)
    try:
        if _nesting.get() > MAX_NESTING:
            raise ReadError(f"Attachments are nested more than {MAX_NESTING} deep. Save it as a file of its own.")
        attached = read(name, data)
    except ReadError as error:
        attached = Content([], problems=[str(error)])
    finally:
        _nesting.reset(outer)
    content.problems += [f"Attachment {name}: {problem}" for problem in attached.problems]
    if attached.blocks:
        attached.blocks[0].gap = "\n\n"  # it no longer opens a document
        content.blocks.append(Block(f"Attachment: {name}", "heading", level=2))
    # Its pages are not pages of the message.
    content.blocks += [replace(one, level=one.level and one.level + 2, page=None, lines=[]) for one in attached.blocks]
