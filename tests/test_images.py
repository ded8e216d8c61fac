"""Page images, and a vision model's reading of them."""

import base64
import io
import os

import orjson
import pytest
from endpoints import mock_endpoint
from folders import counts, write
from pdfs import make_pdf, prose, table
from PIL import Image

from retriever.errors import NotFoundError
from retriever.search.render import render_page

ROWS = [("Region", "2022", "2023", "2024"), *((f"Otter colony {name}", "10", "20", "30") for name in "ABCD")]
REPORT = make_pdf("The otter, the otter and the otter.", "A walrus rests.", prose("Otter counts.") + table(ROWS, 200))
OPTIONS = {"mode": "keyword", "intents": "without_intents", "images": True}


@pytest.fixture(scope="module")
def synced(make_shared_retriever, tmp_path_factory):
    retriever = make_shared_retriever()
    root = write(tmp_path_factory.mktemp("docs"), {"report.pdf": REPORT, "note.md": "A heron."})
    retriever.sync(root, "docs", labels={"team": "a"})
    return retriever


@pytest.fixture
def endpoint():
    with mock_endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def seeing(make_shared_retriever, synced, endpoint):
    vision = {"vision_url": endpoint.url, "vision_model": "eyes", "vision_api_key": "secret", "endpoint_timeout": 2}
    return make_shared_retriever(synced.collection, **vision)


def test_a_page_image_is_scoped_like_its_document(synced):
    assert synced.page_image("docs/report.pdf", 2) == render_page("report.pdf", REPORT, 2)
    for view, name, page, message in [
        (synced.within("team:b"), "docs/report.pdf", 1, "no document"),
        (synced, "docs/report.pdf", 4, "pages are 1 to 3"),
        (synced, "docs/note.md", 1, "Only PDFs and images"),
    ]:
        with pytest.raises(NotFoundError, match=message):
            view.page_image(name, page)


def test_files_outside_the_allowed_folders_are_not_shown(make_shared_retriever, synced, tmp_path):
    with pytest.raises(NotFoundError, match="out of reach"):
        make_shared_retriever(synced.collection, original_folders=[tmp_path]).page_image("docs/report.pdf", 1)
    root = synced.document("docs/report.pdf").origin.root
    assert make_shared_retriever(synced.collection, original_folders=[root]).page_image("docs/report.pdf", 1)


def test_pages_with_a_table_come_first(synced):
    result = synced.search("otter", **OPTIONS)
    assert [(image.page, image.model_reading) for image in result.images] == [(3, None), (1, None)]
    assert [image.page for image in synced.search("otter", **OPTIONS, image_pages=1).images] == [3]
    png = base64.b64decode(orjson.loads(result.to_json())["images"][0]["png"])
    assert Image.open(io.BytesIO(png)).format == "PNG"
    assert synced.search("otter", mode="keyword").images == []
    assert "no page images" in synced.search("heron", **OPTIONS).warnings[0]


def test_a_changed_file_is_never_shown_but_a_kept_original_is(make_retriever, tmp_path):
    retriever, name = make_retriever(), os.fsdecode(b"r\xe9sum\xe9.pdf")
    root = write(tmp_path / "docs", {name: REPORT})
    retriever.sync(root)
    (document,) = retriever.documents()
    page = retriever.page_image(document.id, 1)
    write(root, {name: REPORT.replace(b"%PDF-1.", b"%PDF-2.")})
    result = retriever.search("otter", **OPTIONS)
    assert result.sections and not result.images
    assert "keep_originals_mb" in result.warnings[0] and str(root) not in result.warnings[0]

    report = make_retriever(retriever.collection, keep_originals_mb=1).sync(write(root, {name: REPORT}))
    assert (counts(report), report.embedded) == ({"unchanged": 1}, 0)
    assert retriever.sync(root, labels={"status": "final"}).updated == 1  # by a writer without the setting
    (root / name).unlink()
    assert retriever.page_image(document.id, 1) == page


def test_an_upload_is_kept_up_to_the_limit(make_retriever):
    retriever = make_retriever(keep_originals_mb=len(REPORT) / 2**20)
    retriever.upload("small.pdf", REPORT)
    retriever.upload("large.pdf", REPORT + b"\n")
    assert retriever.page_image("uploads/small.pdf", 1).startswith(b"\x89PNG")
    with pytest.raises(NotFoundError, match="no copy is kept"):
        retriever.page_image("uploads/large.pdf", 1)


def test_a_vision_model_reads_each_page(seeing, endpoint):
    result = seeing.search("otter", **OPTIONS, image_pages=1)
    (image,), ((path, headers, body),) = result.images, endpoint.requests
    assert (image.page, image.model_reading, image.model) == (3, "A chart.", "eyes")
    assert (path, headers["Authorization"], body["model"]) == ("/v1/chat/completions", "Bearer secret", "eyes")
    picture, prompt = body["messages"][0]["content"]
    assert picture["image_url"]["url"] == f"data:image/png;base64,{base64.b64encode(image.png).decode()}"
    assert prompt["text"].endswith("Question: otter")
    assert not any("A chart." in section.content for section in result.sections)


@pytest.mark.parametrize(("status", "reading"), [(401, "x"), (400, "x"), (200, None), (200, " ")])
def test_a_failing_vision_model_leaves_the_text_and_the_images(seeing, endpoint, status, reading):
    endpoint.status_for, endpoint.reading = lambda body: status, reading
    result = seeing.search("otter", **OPTIONS)
    assert result.sections and [image.model_reading for image in result.images] == [None, None]
    assert "vision model did not read" in result.warnings[0]
