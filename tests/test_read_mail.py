from datetime import UTC, datetime
from email.message import EmailMessage

from office import msg, xlsx

from retriever.ingest.readers import read
from retriever.ingest.readers.mail import MAX_NESTING


def mail(subject="Dues ☸", body="Please pay."):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "office@example.com"
    message["Date"] = "Fri, 15 Mar 2024 10:00:00 +0100"
    message.set_content(body)
    return message


def text(content):
    return "".join(block.gap + block.text for block in content.blocks)


def test_one_alternative_is_read_below_the_headers():
    message = mail()
    message.add_alternative("<p>Please <b>pay</b>.</p>", subtype="html")
    content = read("a.eml", message.as_bytes())
    assert text(content) == "Dues ☸\n\nFrom: office@example.com\nDate: 2024-03-15 10:00 +0100\n\nPlease pay."
    assert (content.title, content.author) == ("Dues ☸", "office@example.com")
    assert content.created_at == datetime(2024, 3, 15, 9, tzinfo=UTC)


def test_attachments_are_read_and_one_that_fails_is_reported():
    message = mail()
    message.add_related(b"logo", "image", "png", cid="<logo>")
    message.add_attachment(b"broken", "application", "octet-stream", filename="terms.docx")
    message.add_attachment(xlsx(Dues=[["Kiel", 5]]), "application", "octet-stream", filename="dues.xlsx")
    message.add_attachment("Порт;5", subtype="csv", charset="koi8-r", filename="more.csv")
    message.add_attachment(mail("Earlier", "We wrote before."))
    content = read("a.eml", message.as_bytes())
    assert "+0100\n\nPlease pay.\n\nAttachment: dues.xlsx\n\nDues\n\nKiel | 5" in text(content)
    assert "Порт | 5" in text(content)
    assert text(content).endswith("We wrote before.")
    (problem,) = content.problems
    assert problem.startswith("Attachment terms.docx: The file is damaged")


def test_attachments_are_followed_only_so_deep():
    message = mail(body="Innermost.")
    for _ in range(MAX_NESTING + 1):
        inner, message = message, mail()
        message.add_attachment(inner)
    content = read("a.eml", message.as_bytes())
    assert text(content).count("Please pay.") == MAX_NESTING + 1
    assert "nested more than" in content.problems[0]


def test_an_outlook_message_with_attachments():
    content = read("a.msg", msg("Dues", "Please pay.\r\n", {"note.txt": b"By noon.", "terms.docx": b"broken"}))
    assert text(content) == "Dues\n\nPlease pay.\n\nAttachment: note.txt\n\nBy noon."
    assert content.problems[0].startswith("Attachment terms.docx")
