"""Says why a precise search's hits are there. It quotes fetched paragraphs alone, which are current and visible."""

from itertools import pairwise

from retriever.cluster.stored import digest
from retriever.ingest.cuts import SENTENCE_BREAK
from retriever.ingest.entities import typed_names
from retriever.results import Entity, Event, Relation, Result
from retriever.search.candidates import Candidate, Link, Place
from retriever.search.fetch import Fetched
from retriever.search.hops.pool import spaced
from retriever.text import WORD


def add_trail(result: Result, hits: list[Candidate], fetched: Fetched) -> None:
    trail = _Trail(result, hits, fetched)
    for hit in sorted(hits, key=lambda hit: hit.hop):
        if hit.link and hit.link.origin in trail.hits:
            trail.add_step(hit.place, hit.link)
    trail.add_names_asked_for()


class _Trail:
    def __init__(self, result: Result, hits: list[Candidate], fetched: Fetched) -> None:
        self.hits = {hit.place: hit for hit in hits}
        self._result, self._fetched = result, fetched
        self._wordings = {place: spaced(self._with_title(place)) for place in self.hits}
        self._types = {spaced(name): kind for hit in reversed(hits) for name, kind in typed_names(hit.entities)}
        self._entities: dict[str, Entity] = {}
        self._events: dict[tuple[Place, str], Event] = {}

    def add_step(self, target: Place, link: Link) -> None:
        """From the sentence that gives a name, through the name, to the sentence that takes it up."""
        gives, takes = self._event(link.origin, link.name), self._event(target, link.name)
        entity = self._entity(link.name, link.origin, takes.hop)
        weight, why = round(link.chance, 4), f"{entity.name} leads from {gives.title} to {takes.title}"
        self._relate(Relation(gives.id, "event", entity.id, "entity", "mentions", weight, gives.summary, gives.hop))
        self._relate(Relation(entity.id, "entity", takes.id, "event", "leads_to", weight, why, takes.hop))

    def add_names_asked_for(self) -> None:
        asked = spaced(self._result.question)
        stored = (spaced(keyword) for hit in self.hits.values() for keyword in hit.entities if "=" not in keyword)
        names = [name for name in dict.fromkeys(stored) if name.strip() and name in asked]
        for name in (name for name in names if not any(name in longer and name != longer for longer in names)):
            holders = [place for place, wording in self._wordings.items() if name in wording]
            entity = self._entity(name, holders[0], 0) if holders else None
            for (place, _), event in self._events.items():
                if entity and place in holders:
                    why = f"The question and {event.title} both name {entity.name}"
                    self._relate(Relation(entity.id, "entity", event.id, "event", "named_in", 1.0, why, event.hop))

    def _relate(self, relation: Relation) -> None:
        ends = (relation.source_id, relation.target_id)
        if all(ends != (known.source_id, known.target_id) for known in self._result.relations):
            self._result.relations.append(relation)

    def _event(self, place: Place, name: str) -> Event:
        hit, paragraph, document = self.hits[place], self._fetched.paragraphs[place], self._fetched.documents[place[0]]
        sentence = _sentence_with(name, paragraph.text)
        if (place, sentence) not in self._events:
            self._events[place, sentence] = Event(
                id=digest("event", paragraph.chunk_id, sentence),
                title=document.title or document.id,
                summary=sentence,
                rank=list(self.hits).index(place) + 1,
                score=hit.score,
                chunk_id=paragraph.chunk_id,
                document_id=document.id,
                source_id=document.source,
                source_name=document.source,
                hop=hit.hop,
            )
            self._result.events.append(self._events[place, sentence])
        return self._events[place, sentence]

    def _entity(self, name: str, place: Place, hop: int) -> Entity:
        if name not in self._entities:
            self._entities[name] = Entity(
                id=digest("entity", name),
                name=_spelling(name, self._with_title(place)),
                type=self._types.get(name, "name"),
                description=_sentence_with(name, self._fetched.paragraphs[place].text),
                heat=sum(name in wording for wording in self._wordings.values()),
                hop=hop,
            )
            self._result.entities.append(self._entities[name])
        return self._entities[name]

    def _with_title(self, place: Place) -> str:
        paragraph = self._fetched.paragraphs[place]
        return f"{paragraph.text}\n{self._fetched.documents[place[0]].title}\n{paragraph.heading}"


def _sentence_with(name: str, text: str) -> str:
    """The first where none holds the name, which then stands in the title."""
    cuts = sorted({0, len(text), *(found.end() for found in SENTENCE_BREAK.finditer(text))})
    sentences = [text[start:end].strip() for start, end in pairwise(cuts)]
    return next((sentence for sentence in sentences if name in spaced(sentence)), sentences[0])


def _spelling(name: str, text: str) -> str:
    """As the text writes it. A pattern for each name would take longer to compile than this takes to run."""
    wanted, words = name.split(), list(WORD.finditer(text))
    folded = [word[0].casefold() for word in words]
    for at, first in enumerate(folded):
        if first == wanted[0] and folded[at : at + len(wanted)] == wanted:
            return " ".join(text[words[at].start() : words[at + len(wanted) - 1].end()].split())
    return name.strip()
