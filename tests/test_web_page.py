"""The web page in headless Chromium: the system's if there is one, else Playwright's own."""

import io
import re
import shutil

import pytest
from pdfs import make_pdf
from PIL import Image
from servers import serving

from retriever import Document

pytestmark = pytest.mark.extras

MARKUP = "<img src=x onerror=\"document.title='broken'\"><script>document.title='broken'</script><b>bold</b>"
OTTERS = "Otters hold hands while they sleep, so that the current does not part them."
BADGERS = "Badgers dig their setts in dry slopes, and keep them for many generations."
CHORES = "The gates were shut at dusk, the troughs were filled, and the dogs were fed before the lamps went out."
DIARY = [f"On day {day} the keeper counted the flock and wrote the number down. {CHORES}" for day in range(60)]
DIARY[45] = f"That night a wolverine came down from the fell and circled the fence twice. {CHORES}"


@pytest.fixture(scope="module")
def served(make_shared_retriever, tmp_path_factory):
    retriever, folder = make_shared_retriever(), tmp_path_factory.mktemp("zoo")
    (folder / "animals.pdf").write_bytes(make_pdf(BADGERS, f"{BADGERS}\n\n\n\n{OTTERS}"))
    retriever.sync(folder, source="zoo")
    documents = [
        Document(MARKUP, f"😀𠮷😀 The walrus wrote {MARKUP}", MARKUP, MARKUP),
        Document("diary", "\n\n".join(DIARY), "Diary", "farm", "2023-05-01"),
        Document("mill", "The Korsby Mill was built by Halden Drives, and grinds barley.", "Korsby Mill", "farm"),
        Document("maker", "Halden Drives has its seat in Tromsund, on the northern coast.", "Halden Drives", "farm"),
    ]
    assert retriever.add(documents).added == 4
    with serving(retriever, tmp_path_factory.mktemp("keys")) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def page(browser, served):
    """Signed in by a link. A script error, a breach of the policy or a request to another server fails the test."""
    faults, key = [], served.key(write=True)
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Failed to load resource" in said.text or faults.append(said.text))
        page.on("request", lambda sent: (served.url in sent.url and key not in sent.url) or faults.append(sent.url))
        page.goto(f"{served.url}/#key={key}")
        expect(page.get_by_label("Question")).to_be_focused()
        yield page
    assert faults == []


def expect(subject):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect(subject)


def search(page, question):
    page.get_by_label("Question").fill(question)
    page.get_by_label("Question").press("Enter")
    return page.locator(".card").first


def test_a_result_opens_on_its_page_image_with_the_passage_marked(page):
    card = search(page, "How do otters sleep?")
    expect(card.locator(".best mark")).to_have_text(["Otters", "sleep"])
    expect(card.get_by_label("Why it ranked")).to_contain_text("Words#1")
    card.click()
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    colours = Image.open(io.BytesIO(page.locator(".page .best").last.screenshot())).convert("RGB").getcolors(10**6)
    red, _, blue = max(colours)[1]
    assert red - blue > 40, "the mark is yellow"
    assert min(sum(colour) for _, colour in colours) < 450, "and has print under it"
    page.get_by_label("Previous page").click()
    expect(page.get_by_alt_text("Page 1")).to_be_visible()
    expect(page.locator(".page .best")).to_have_count(0)


def test_a_link_opens_the_same_search_at_the_same_passage_and_holds_no_key(page):
    search(page, "wolverine").click()
    expect(page.locator("#reader mark")).to_contain_text(DIARY[45])
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#reader mark")).to_be_in_viewport()
    expect(other.get_by_label("Question")).to_have_value("wolverine")
    other.get_by_role("button", name="Earlier").click()
    expect(other.locator("#reader")).to_contain_text(DIARY[0])
    assert "rk_" not in page.url


def test_markup_and_script_show_as_text(page):
    card = search(page, f"walrus {MARKUP[:10]}")
    expect(card.get_by_role("link")).to_have_text(MARKUP)
    expect(card.locator("mark").first).to_have_text("walrus")  # after letters that JavaScript counts twice
    card.click()
    expect(page.locator("#reader mark")).to_contain_text(MARKUP)
    page.get_by_role("link", name="Documents").click()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("#reader .text")).to_contain_text(MARKUP)
    assert page.locator(".panes :is(script, img), .panes b:text('bold')").count() == 0
    assert page.title() != "broken"


def test_it_works_by_keyboard(page):
    page.keyboard.type("wolverine\n")
    first = page.locator(".open").first
    expect(first).to_have_text("Diary")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("The source", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#reader")).to_be_hidden()
    expect(first).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Question")).to_be_focused()


def test_a_filters_error_shows_at_its_place(page):
    page.get_by_label("Filter", exact=True).fill("a:😀 $craeted_at>2020")
    search(page, "otters")
    expect(page.locator("#filter-error")).to_contain_text("Did you mean $item_created_at?")
    expect(page.locator("#filter-error u")).to_have_text("$")


def test_a_source_narrows_and_an_intent_can_be_removed(page):
    page.get_by_label("Source", exact=True).first.select_option("farm")
    search(page, "What did the keeper count in 2023?")
    expect(page.get_by_label("Detected intents")).to_contain_text(re.compile(r"1 Jan\W+31 Dec 2023"))
    with page.expect_response("**/search*") as answered:
        page.get_by_label("Remove Period").click()
    reply = answered.value.json()
    assert "date_range" not in reply["intents"]["applied"]
    assert {section["source_id"] for section in reply["sections"]} == {"farm"}
    expect(page.get_by_label("Remove Period")).to_have_count(0)


def test_precise_mode_draws_its_graph(page):
    page.get_by_text("Precise").click()
    search(page, "Where is the builder of Korsby Mill based?")
    expect(page.locator(".entity", has_text="Halden Drives")).to_be_visible()
    expect(page.locator(".board path").first).to_have_attribute("d", re.compile("M"))
    page.locator(".event", has_text="Tromsund").click()
    expect(page.locator("#reader mark")).to_contain_text("Tromsund")


def test_a_file_is_uploaded_listed_and_deleted(page):
    page.get_by_role("link", name="Documents").click()
    files = {"herons.txt": b"Herons stand still for hours.", "broken.pdf": b"no PDF"}
    page.get_by_label("Choose files").set_input_files(
        [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    )
    expect(page.locator("#uploads span")).to_have_text(["Searchable", re.compile("was not stored")])
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Delete uploads/herons.txt").click()
    expect(page.locator("#document-count")).to_have_text("5 documents")


def test_it_fits_a_phone_in_dark_mode(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    card = search(page, "walrus")
    expect(card).to_be_visible()
    screen = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("L")
    assert (screen.width, screen.getpixel((2, 200)) < 50) == (340, True)
    card.click()
    expect(page.locator("#reader:modal mark")).to_be_in_viewport()
    page.get_by_label("Close the source").click()
    expect(page.locator("#reader")).to_be_hidden()


def test_a_wrong_key_is_told_and_a_reading_key_gets_no_upload(page, served):
    page.get_by_role("button", name="Sign out").click()
    for key in ("wrong", served.key("datasource_name:none")):
        page.get_by_label("Key").fill(key)
        page.get_by_label("Key").press("Enter")
        expect(page.locator("#sign-in-error")).to_contain_text("unknown or revoked")
    page.get_by_role("link", name="Documents").click()
    expect(page.get_by_text("This key sees no documents yet.")).to_be_visible()
    expect(page.locator("#upload")).to_be_hidden()


def test_the_reference_lists_the_routes(page):
    page.get_by_role("link", name="API").click()
    page.get_by_text("/api/v1/search").click()
    expect(page.locator("details[open]")).to_contain_text("source_ids")
