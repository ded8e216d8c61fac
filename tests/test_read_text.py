import textwrap
from datetime import UTC, datetime

import pytest

from retriever.errors import ReadError
from retriever.ingest.readers import read
from retriever.ingest.readers.text import text_blocks

CLAUSE = "The tenant pays the rent on the first day of each month, and keeps the quay and its cranes in good order. "
PROSE = (CLAUSE * 2).strip()


def texts(name, source):
    return [block.text for block in read(name, source.encode() if isinstance(source, str) else source).blocks]


@pytest.mark.parametrize("width", [50, 72, 80, 100, 120])
def test_wrapped_lines_stay_together(width):
    paragraph = textwrap.fill(CLAUSE * 9, width)
    assert [block.text for block in text_blocks(f"{paragraph}\n\n{paragraph}")] == [paragraph, paragraph]


@pytest.mark.parametrize(
    "lines",
    [
        [PROSE, CLAUSE.strip(), PROSE],
        ["Pilot: are we cleared for the north berth at noon", "Tower: not yet, the dredger is still working"],
        ["(a) the rent for the quay and the sheds on it;", "(b) the dues for each vessel that calls there."],
        ["- ropes", "- fenders"],
    ],
)
def test_lines_that_are_paragraphs_are_parted(lines):
    assert [block.text for block in text_blocks("\n".join(lines))] == lines


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("## Rent", 2),
        ("Rent\n====", 1),
        ("2.1 Rent and dues", 2),
        ("RENT AND DUES", 1),
        ("Chapter IV", 1),
        ("Rent and Other Charges", 2),
        ("Dear tenant,", 0),
        ("See the notes below", 0),
        ("#hashtag", 0),
        ("# a comment\n# of two lines", 0),
    ],
)
def test_headings(line, level):
    assert text_blocks(f"{line}\n\n{PROSE}")[0].level == level


def test_fences_and_tables_are_single_blocks():
    fence, table = "```sh\n# not a heading\n\nls\n```", "| a | b |\n|---|---|\n| 1 | 2 |"
    blocks = text_blocks(f"Run:\n{fence}\n{table}\nDone.")
    assert [(block.kind, block.text) for block in blocks[1:3]] == [("code", fence), ("table", table)]
    assert blocks[2].header_rows == 0
    assert read("a.md", table.encode()).blocks[0].header_rows == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["£5", "São João", "“Größe” – 15 €", "åäö ÅÄÖ"])
def test_encodings(text, encoding):
    assert texts("a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize(
    "data",
    [
        "Порт закрыт сегодня".encode("cp1251"),
        "港口的起重机停止了".encode("gbk"),
        "café ".encode() + b"\xe9",
        bytes(range(256)),
        "The port is shut.".encode("utf-16-le"),
    ],
)
def test_what_would_be_garbled_is_refused(data):
    with pytest.raises(ReadError, match="Save it as UTF-8"):
        read("a.txt", data)


def test_text_gets_one_spelling():
    assert texts("a.txt", "cafe\u0301\xa0\x1b[31mshut\x1b[0m\x00 \r\nfor now") == ["café shut\nfor now"]


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Dues\nauthor: Port Office\ndate: 2024-03-15\ncountry: [NO, CH]\nnested: {a: 1}\n---",
        '+++\ntitle = "Dues"\nauthor = "Port Office"\ndate = 2024-03-15\ncountry = ["NO", "CH"]\n+++',
    ],
)
def test_front_matter_gives_properties_and_is_not_indexed(front):
    content = read("a.md", f"{front}\nBody.".encode())
    assert (content.title, content.author, content.labels) == ("Dues", "Port Office", {"country": ["NO", "CH"]})
    assert content.created_at == datetime(2024, 3, 15, tzinfo=UTC)
    assert [block.text for block in content.blocks] == ["Body."]


@pytest.mark.parametrize(("line", "problem"), [("date: 01/02/2024", "day or the month"), ("a: [b", "was not read")])
def test_unreadable_front_matter_is_reported(line, problem):
    content = read("a.md", f"---\n{line}\n---\nBody.".encode())
    assert content.created_at is None
    assert problem in content.problems[0]


def test_rules_at_the_top_are_not_front_matter():
    assert "Kept." in "".join(texts("a.md", "---\n\nKept.\n\n---\nBody."))


def test_html_loses_its_navigation_and_keeps_its_content():
    page = """<title>Dues</title><meta property="article:published_time" content="2024-03-15T10:00+01:00">
    <nav>Home</nav><div class="menu"><a href="/">Shop</a></div><script>var x</script><p hidden>Draft</p>
    <article><header><h1>Harbour <b>dues</b></h1></header><p>Up by 10<sup>3</sup>, <a href="/">say</a>
    pilots.<br><br>Again.</p><ol start="3" type="a"><li>Rope</li></ol><pre>a\n  b</pre></article>
    <footer>Imprint</footer></body></html><p>After the end</p>"""
    content = read("a.HTML", page.encode())
    assert (content.title, content.created_at) == ("Dues", datetime(2024, 3, 15, 9, tzinfo=UTC))
    expected = ["Harbour dues", "Up by 10^3, say pilots.", "Again.", "c. Rope", "a\n  b", "After the end"]
    assert [block.text for block in content.blocks] == expected


def test_html_cells_stay_under_their_headers():
    table = """<table><tr><th>Port<th>Berth<th>Fee<tr><td rowspan=2>Basel<td>1<td>5<tr><td>2<td>6
    <tr><td colspan=2>Total<td>11</table>"""
    (block,) = read("a.html", f"<table><tr><td>{table}</table>".encode()).blocks
    assert (block.text, block.header_rows) == ("Port | Berth | Fee\nBasel | 1 | 5\nBasel | 2 | 6\nTotal |  | 11", 1)


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [("koi8-r", "koi8-r", "Порт"), ("iso-8859-1", "cp1252", "5 €"), ("iso-8859-1", "utf-8", "é"), ("x", "utf-8", "é")],
)
def test_html_charsets(label, encoding, text):
    assert texts("a.html", f'<meta charset="{label}"><p>{text}'.encode(encoding)) == [text]


@pytest.mark.parametrize("label", ["Shift_JIS", "x-sjis", "ISO-2022-JP", "EUC-JP", "GB2312", "ks_c_5601-1987", "Big5"])
def test_declared_asian_charsets(label):
    assert texts("a.html", f'<meta charset="{label}"><p>港口'.encode(label.removeprefix("x-"))) == ["港口"]


def test_html_is_read_at_any_depth_or_refused():
    assert texts("a.html", "<div>" * 1500 + "Deep") == ["Deep"]
    with pytest.raises(ReadError, match="nested too deeply"):
        read("a.html", b"<p>Top</p>" + b"<div>" * 5000 + b"Deep")


@pytest.mark.parametrize(
    "source",
    [
        'id,fee\n1,"2,5"\n',
        "id;fee;\r\n1;2,5;\r\n;;\r\n",
        "id\tfee\n1\t2,5",
        "sep=|\nid|fee\n1|2,5",
        'id, fee\r\r1, "2,5"',
    ],
)
def test_csv_dialects(source):
    assert texts("a.csv", source) == ["id | fee\n1 | 2,5"]


def test_an_open_quote_does_not_swallow_the_rows_below():
    with pytest.raises(ReadError, match="Row 2 has a stray quotation mark"):
        read("a.csv", b'id,name\n1,"Basel\n2,Kiel\n')
    assert texts("a.tsv", 'id\tname\n1\t"Basel\n2\tKiel\n') == ['id | name\n1 | "Basel\n2 | Kiel']


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            '[{"id": 1, "at": {"city": "Kiel"}, "tags": ["a", "b"]}, {"id": 2}]',
            "id: 1 | at.city: Kiel | tags: a, b\nid: 2",
        ),
        ('{"ports": [{"id": 1}, {"id": 2}]}', "ports.id: 1\nports.id: 2"),
        ('{"id": 1}\n{"id": 2}', "id: 1\nid: 2"),
    ],
)
def test_json_gives_a_line_for_each_object(source, text):
    assert texts("a.json", source) == [text]


def test_a_broken_json_line_is_reported_and_the_rest_read():
    content = read("a.jsonl", b'{"id": 1}\n{"id":\n{"id": 3}\n')
    assert content.blocks[0].text == "id: 1\nid: 3"
    assert content.problems[0].startswith("Line 2 is not valid JSON")
