"""Turns the question's intents into a filter on documents."""

from retriever.results import Intents
from retriever.search.legs import Narrowing
from retriever.search.request import Request


def apply_intents(request: Request) -> tuple[Intents, Narrowing]:
    return Intents(), Narrowing()
