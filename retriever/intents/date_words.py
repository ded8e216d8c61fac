"""The vocabulary of dates, and of numbers that only look like years."""

from collections.abc import Iterable


def _numbered(lines: str) -> dict[str, int]:
    return {word: number for number, line in enumerate(lines.split(","), 1) for word in line.split()}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def one_of(words: Iterable[str]) -> str:
    """A pattern for any of `words`, the longest first."""
    return f"(?:{'|'.join(sorted(words, key=lambda word: (-len(word), word)))})"


# English, German, French, Spanish, Italian, Dutch and Portuguese.
MONTHS = _numbered("""
    january jan januar jänner janvier enero gennaio januari janeiro,
    february feb februar février febrero febbraio februari fevereiro,
    march mar märz mars marzo maart março,
    april apr avril abril aprile,
    may mai mayo maggio mei maio,
    june jun juni juin junio giugno junho,
    july jul juli juillet julio luglio julho,
    august aug août agosto augustus,
    september sep sept septembre septiembre settembre setembro,
    october oct oktober octobre octubre ottobre outubro,
    november nov novembre noviembre novembro,
    december dec dezember décembre diciembre dicembre dezembro
""")
WEEKDAYS = _numbered("monday, tuesday, wednesday, thursday, friday, saturday, sunday")
ORDINALS = _numbered("first 1st, second 2nd, third 3rd, fourth 4th")
COUNTS = _numbered("""
    one a an, two couple, three, four, five few several, six, seven, eight, nine, ten, eleven, twelve, thirteen,
    fourteen, fifteen, sixteen, seventeen, eighteen, nineteen, twenty
""") | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}

# Before a four-digit number, these make it a year in any century.
STRONG_LEADS = _words("""
    in since during until till before after throughout circa year years early late mid pre post spring summer autumn
    fall winter im jahr jahre jahres seit bis en année depuis avant après año desde hasta nel anno em ano jaar sinds
""")
# These make it one if it is near our time.
WEAK_LEADS = _words("""
    for of from by between through the a an our my your their its his her 's compare comparing versus vs dated
    calendar starting beginning ending ended end about around than was were is did what which all any
    this von vor nach saison für zwischen de del pour entre
""")
# So do these, before or after it: things that come once a year, or that belong to one.
YEARLY_THINGS = _words("""
    report budget result revenue sale earning income profit loss margin forecast plan roadmap strategy goal target
    audit review summary survey census election tax return filing statement account financial figure number
    minute meeting note memo policy handbook contract agreement invoice order expense cost spending capex ebitda
    growth performance outlook guidance dividend bonus salary payroll headcount hiring churn incident outage finding
    holiday calendar schedule conference offsite season edition cohort news paper study publication release update
    change event highlight annual quarterly yearly fiscal balance cash net total operating 10k 10q 8k 10-k 10-q 8-k
    deliveries shipment layoff emission travel spend priorities objective okr kpi statistic trend production
    bericht jahresbericht geschäftsbericht umsatz rapport informe
""")
# After these a number names one of them, or a product's edition.
NUMBERED_THINGS = _words("""
    room suite office apartment apt flat unit building floor gate bay desk seat box locker lot plot route highway
    street port error code status exit errno fault alarm event id pid uid pin no nr number ticket issue bug case
    pr invoice order po form page line row item part model type series article section clause rule paragraph
    flight train bus extension ext phone zip postcode version v build revision rev firmware patch serial sku batch
    account customer employee user node host server vlan channel iso iec din rfc ieee cve pep windows excel word
    outlook powerpoint access visio exchange sharepoint studio sql autocad solidworks revit matlab quickbooks fifa
    img dsc rsa size length width limit timeout value score raum zimmer fehler
""")
# "A limit of 2000".
AMOUNTS = _words("""
    limit maximum minimum max min total sum amount value size length width height depth weight capacity price cost
    fee fine rate speed batch timeout count score salary bonus deposit payment distance multiple root more less fewer
""")
# Before these a number is a measure.
UNITS = _words("""
    bit byte kb mb gb tb kib mib gib px pixel dpi rpm hz khz mhz ghz mm cm km metre meter mile feet ft kg mg ml
    gram litre liter ton tonne lb psi bar volt watt kw kwh mw mah calorie kcal degree ms millisecond second hour day
    dollar euro pound franc usd eur chf gbp yen percent word character char token step iteration piece x times
""")
# Before these it is a count, unless a strong lead comes first: "in 2023 employees got a bonus".
COUNTED_THINGS = _words("""
    user employee people person customer unit item row record file page line point share request connection copy
    copies seat node device server student participant patient sample guest
""")
