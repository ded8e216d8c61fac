"""Mail, contracts and reports named like scans, in which some answers take two or three documents."""

from retriever import Document

WHERE_BASED = "In which town is the supplier of the cooling pumps for Project Falcon based?"
WHO_APPROVED = "Which office does the person who approved the Orion budget work in?"
RECALLED = "Why was the part that failed in the Lisbon outage recalled?"

_LINKED = {
    "falcon": "Project Falcon status report. The cooling pumps are supplied by Brandvold Hydraulik GmbH. All is well.",
    "brandvold": "Brandvold Hydraulik GmbH was founded in 1962 and has its seat in Kassel, next to the old foundry.",
    "orion": "Hi all, the Orion budget was approved yesterday by Ingrid Solheim. Purchasing can go ahead.",
    "ingrid": "Staff note: Ingrid Solheim has moved to Trondheim, where she sits on the third floor.",
    "outage": "The Lisbon outage began when a relay of type RX-2291 failed in the main cabinet.",
    "recall": "Notice to customers: RX-2291 is withdrawn because its solder joints crack in the cold.",
}
_NAMES = "Alder Birch Cedar Dunmore Elmore Fenwick Garnet Hollis Ivers Jarvis Kendal Lowell".split()  # noqa: SIM905
_ALIKE = (
    "The supplier {name} Trading is based in a small town and delivers cooling fans and pumps for any project.",
    "A person in the {name} office approved the travel budget, and asked who will work in which office.",
    "The {name} plant had an outage when a part failed, and nobody recalled why.",
)


def documents():
    texts = _LINKED | {
        f"other-{kind}-{name}": text.format(name=name) for kind, text in enumerate(_ALIKE) for name in _NAMES
    }
    return [
        Document(
            name, text, f"scan_{number:04}.pdf", "archive" if name == "brandvold" else "mail", labels={"team": name}
        )
        for number, (name, text) in enumerate(texts.items())
    ]
