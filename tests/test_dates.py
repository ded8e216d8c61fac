import subprocess
import sys
from datetime import UTC, date, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever.errors import InputError
from retriever.intents.dates import find_date_range, read_date_range
from retriever.intents.periods import named_periods

NOW = datetime(2026, 8, 19, 10, 30, tzinfo=UTC)  # a Wednesday


def days(intent):
    """A range as "first day..day after the last"."""
    return intent and "..".join(side.date().isoformat() if side else "" for side in (intent.start, intent.end))


def find(question, fiscal_year_start=1):
    return find_date_range(question, NOW, UTC, fiscal_year_start, 90)


def table(text):
    return [tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("question", "expected"),
    table("""
    fines paid in 2018                          | 2018-01-01..2019-01-01
    the 2021 staff survey                       | 2021-01-01..2022-01-01
    acme 2022 revenue                           | 2022-01-01..2023-01-01
    invoices 2024                               | 2024-01-01..2025-01-01
    Acme's 2020 10-K                            | 2020-01-01..2021-01-01
    uprisings in 1848                           | 1848-01-01..1849-01-01
    in 2023 employees got what                  | 2023-01-01..2024-01-01
    room 2020 bookings in 2024                  | 2024-01-01..2025-01-01
    delays in mid-2021                          | 2021-01-01..2022-01-01
    2022 versus 2020                            | 2020-01-01..2023-01-01
    attrition 2019, 2020 and 2022               | 2019-01-01..2023-01-01
    trend for 2017-2019                         | 2017-01-01..2020-01-01
    the 2019/20 season                          | 2019-01-01..2021-01-01
    music of the 1970s                          | 1970-01-01..1980-01-01
    cars of the '80s                            | 1980-01-01..1990-01-01
    capex in FY22                               | 2022-01-01..2023-01-01
    FY 2023 vs FY 2022                          | 2022-01-01..2024-01-01
    FY2018 - FY2020 average                     | 2018-01-01..2021-01-01
    FY2022 against the prior year               | 2022-01-01..2023-01-01
    debt in Q2 of FY2024                        | 2024-04-01..2024-07-01
    Q2'23 bookings                              | 2023-04-01..2023-07-01
    as of Q4’2021                               | 2021-10-01..2022-01-01
    drop in Q12022                              | 2022-01-01..2022-04-01
    3Q24 call                                   | 2024-07-01..2024-10-01
    2025-Q2 plan                                | 2025-04-01..2025-07-01
    FY24 Q3 plan                                | 2024-07-01..2024-10-01
    Q3 vs Q1 2024                               | 2024-01-01..2024-10-01
    the last quarter of 2022                    | 2022-10-01..2023-01-01
    second half of last year                    | 2025-07-01..2026-01-01
    first nine months of 2023                   | 2023-01-01..2023-10-01
    the week of 14 May 2025                     | 2025-05-12..2025-05-19
    sales Norway 2023                           | 2023-01-01..2024-01-01
    between 2000 and 2005                       | 2000-01-01..2006-01-01
    week 2 of 2025                              | 2025-01-06..2025-01-13
    Sept. 2022 prices                           | 2022-09-01..2022-10-01
    March last year                             | 2025-03-01..2025-04-01
    from November to February 2024              | 2023-11-01..2024-03-01
    from October 2023 to January                | 2023-10-01..2024-02-01
    between 3 March and 9 April 2022            | 2022-03-03..2022-04-10
    June 5-7, 2023                              | 2023-06-05..2023-06-08
    filing dated 1st July 2022                  | 2022-07-01..2022-07-02
    on 9 February, 2021                         | 2021-02-09..2021-02-10
    top 10 April 2024 tickets                   | 2024-04-01..2024-05-01
    log of 2023-11-30T08:00                     | 2023-11-30..2023-12-01
    2023-01-05 to 2023-01-09                    | 2023-01-05..2023-01-10
    payroll for 2024-02                         | 2024-02-01..2024-03-01
    sent 11/28/2023                             | 2023-11-28..2023-11-29
    sent 04.07.2023                             | 2023-07-04..2023-07-05
    sent 04/07/2023                             | 2023-04-07..2023-07-05
    Protokoll vom 3. März 2024                  | 2024-03-03..2024-03-04
    el 2 de mayo de 2021                        | 2021-05-02..2021-05-03
    2023年3月的预算                              | 2023-03-01..2023-04-01
    hires since Q3 2024                         | 2024-07-01..
    from August 30, 2023 onward                 | 2023-08-30..
    from 2020 to now                            | 2020-01-01..
    built in 2015 or later                      | 2015-01-01..
    on or after 2 May 2024                      | 2024-05-02..
    after 2021                                  | 2022-01-01..
    prior to 2000                               | ..2000-01-01
    prior to March 2020                         | ..2020-03-01
    pre-2010 leases                             | ..2010-01-01
    who won the 2003-04 season                  | 2003-01-01..2005-01-01
    until 2019                                  | ..2020-01-01
    before the end of 2023                      | ..2024-01-01
    after 2018 and before 2022                  | 2019-01-01..2022-01-01
    before 2022 but after 2018                  | 2019-01-01..2022-01-01
    from 2018 through 2020                      | 2018-01-01..2021-01-01
    since last month                            | 2026-07-01..
    tickets this week                           | 2026-08-17..2026-08-24
    last year's targets                         | 2025-01-01..2026-01-01
    in the last quarter                         | 2026-04-01..2026-07-01
    next month                                  | 2026-09-01..2026-10-01
    over the last year                          | 2025-08-19..
    the past 6 months                           | 2026-02-19..
    in the last 24 hours                        | 2026-08-18..
    the past couple of weeks                    | 2026-08-05..
    due in the next 10 days                     | 2026-08-19..2026-08-30
    three days ago                              | 2026-08-16..2026-08-17
    a year ago                                  | 2025-01-01..2026-01-01
    spend year to date                          | 2026-01-01..
    QTD bookings                                | 2026-07-01..
    the day before yesterday                    | 2026-08-17..2026-08-18
    last Friday                                 | 2026-08-14..2026-08-15
    last weekend                                | 2026-08-15..2026-08-17
    last October                                | 2025-10-01..2025-11-01
    last May                                    | 2026-05-01..2026-06-01
    """),
)
def test_a_named_period_becomes_its_range(question, expected):
    assert days(find(question)) == expected


@pytest.mark.parametrize(
    "question",
    [
        line.strip()
        for line in """
        the retreat in September; what is due on 4 July; Q3 targets; this may take long; ask June about it
        suite 2024 keys; rooms 2021 and 2022; flight 1999 status; Visual Studio 2022 crashes; RFC 2045; ISO 9001:2015
        CVE-2021-44228; valve KX-2019; ticket #2020; a fee of $2000; a limit of 2000; in 2000 words; a 2048-bit key
        may 2000 users connect; for 1999 customers; set the buffer to 2024; order 2020-7781; version 1.2.2020
        screen 1920x1080; call 555-2019; the Mars 2020 rover; the last week of pregnancy; my last day at work
        the last 30 days of the lease; pay within 14 days; first half of the film; reply by Friday at the latest
        from 1950 to 2000 rpm; a budget of 2000; the 2000 series
        last minute changes; minutes of 2023-02-30; everything except 2021; before 2001 or after 2020; H2 heading
        """.replace("\n", ";").split(";")
        if line.strip()
    ],
)
def test_no_date_is_invented(question):
    assert find(question) is None


@pytest.mark.parametrize(
    ("question", "expected"),
    table("""
    FY2024                          | 2023-04-01..2024-04-01
    FY2023/24                       | 2023-04-01..2024-04-01
    Q1 FY24                         | 2023-04-01..2023-07-01
    Q1 and Q2 of fiscal 2024        | 2023-04-01..2023-10-01
    fourth fiscal quarter of 2024   | 2024-01-01..2024-04-01
    February FY24                   | 2024-02-01..2024-03-01
    last fiscal year                | 2025-04-01..2026-04-01
    fiscal year to date             | 2026-04-01..
    Q1 2024                         | 2024-01-01..2024-04-01
    last year                       | 2025-01-01..2026-01-01
    """),
)
def test_only_fiscal_periods_move_with_the_fiscal_year(question, expected):
    assert days(find(question, fiscal_year_start=4)) == expected


def test_today_is_the_users_day():
    tokyo = ZoneInfo("Asia/Tokyo")
    intent = find_date_range("sent today", datetime(2026, 1, 31, 20, tzinfo=UTC), tokyo, 1, 90)
    assert (intent.start, intent.end) == (datetime(2026, 2, 1, tzinfo=tokyo), datetime(2026, 2, 2, tzinfo=tokyo))


def test_recent_is_a_window_unless_a_period_is_named():
    window, named = find_date_range("latest prices", NOW, UTC, 1, 10), find("most recent audit in 2021")
    assert (days(window), window.recent) == ("2026-08-09..", True)
    assert (days(named), named.recent) == ("2021-01-01..2022-01-01", True)
    assert not find("audit in 2021").recent


def test_spans_point_into_the_question():
    question = "İzmir: latest sales since Q2 of FY2024?"
    assert [question[start:end] for start, end in find(question).spans] == ["latest", "since Q2 of FY2024"]


PIECES = [
    "last",
    "next",
    "past",
    "the",
    "of",
    "in",
    "since",
    "before",
    "after",
    "to",
    "and",
    "-",
    "/",
    ".",
    "'",
    "0",
    "1",
    "31",
    "99",
    "9999",
    "2024",
    "1500",
    "0000",
    "fy",
    "q1",
    "h2",
    "3h",
    "may",
    "february",
    "week",
    "year",
    "years",
    "decade",
    "ago",
    "end",
    "first",
    "half",
    "quarter",
    "today",
    "年",
    "recent",
    "ytd",
    "2024-02-30",
    "2024-w59",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8), st.sampled_from([" ", ""]))
def test_any_text_gives_a_forward_range_or_none(pieces, gap):
    text = gap.join(pieces)
    intent = find(text, fiscal_year_start=7)
    assert not (intent and intent.start and intent.end) or intent.start < intent.end
    assert all(start < end for start, end in named_periods([text]))


@settings(derandomize=True, deadline=None)
@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%Y/%m/%d"]),
)
def test_a_written_day_reads_back(day, form):
    assert find(f"notes of {day:{form}}").start.date() == day
    assert [start for start, _ in named_periods([f"notes_{day:{form}}.pdf"])] == [day]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("last quarter", "2026-04-01..2026-07-01"),
        ("2050", "2050-01-01..2051-01-01"),
        (2023, "2023-01-01..2024-01-01"),
        (date(2024, 2, 29), "2024-02-29..2024-03-01"),
        ("since 2021", "2021-01-01.."),
        ("2024-01-01/2024-03-31", "2024-01-01..2024-04-01"),
        ("2024-01..2024-02", "2024-01-01..2024-03-01"),
        ("..2020", "..2021-01-01"),
        ("2024-01-01T00:00:00Z/2024-02-01T00:00:00Z", "2024-01-01..2024-02-01"),
        (("2024-01-01", "2024-03-31"), "2024-01-01..2024-03-31"),
        ([None, date(2020, 5, 1)], "..2020-05-01"),
        ({"start": "now-7d"}, "2026-08-12.."),
        (SimpleNamespace(start=datetime(2022, 3, 4), end=None), "2022-03-04.."),
        ("letztes Jahr", "2025-01-01..2026-01-01"),
    ],
)
def test_a_given_range_is_read(value, expected):
    assert days(read_date_range(value, NOW, UTC, 1, 90)) == expected


@pytest.mark.parametrize(
    "value",
    ["", "whenever", "June", "2023-02-30", "2024..2020", ("soon", None), (None, None), {"from": "2020"}, [1], 1.5],
)
def test_an_unreadable_range_is_refused(value):
    with pytest.raises(InputError, match="date range"):
        read_date_range(value, NOW, UTC, 1, 90)


@pytest.mark.parametrize(
    ("name", "expected"),
    table("""
    ACME_2022_10K.pdf               | 2022-01-01..2023-01-01
    acme-2022-10-k                  | 2022-01-01..2023-01-01
    ACME_2023Q2_10Q                 | 2023-04-01..2023-07-01
    3M_2018_10K                     | 2018-01-01..2019-01-01
    Annual report 2023              | 2023-01-01..2024-01-01
    Report2021.docx                 | 2021-01-01..2022-01-01
    2022                            | 2022-01-01..2023-01-01
    board/2020/agenda.md            | 2020-01-01..2021-01-01
    minutes-2024-03-05              | 2024-03-05..2024-03-06
    scan_20240305_1200.png          | 2024-03-05..2024-03-06
    Strategy 2021 – 2025            | 2021-01-01..2026-01-01
    Budget FY24                     | 2024-01-01..2025-01-01
    2019 accounts, filed May 2020   | 2019-01-01..2020-01-01 2020-05-01..2020-06-01
    Room 2031                       |
    KX-2019                         |
    Windows Server 2016 guide       |
    IMG_2019.jpg                    |
    INV-2020-0042                   |
    What we learnt last year, 12    |
    1999.50                         |
    """),
)
def test_periods_named_by_a_document(name, expected):
    assert [f"{start}..{end}" for start, end in named_periods([name])] == expected.split()


def test_finding_a_range_loads_no_heavy_library():
    code = (
        "import sys, datetime as d; from retriever.intents.dates import find_date_range as find;"
        "assert find('im März 2024', d.datetime.now(d.UTC), d.UTC, 1, 90);"
        "assert not {'dateparser', 'spacy', 'lark'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
