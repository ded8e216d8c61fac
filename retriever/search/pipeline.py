"""A search, from top to bottom."""

from contextlib import suppress

from retriever.cluster.catalog import READ_ATTEMPTS
from retriever.errors import ClusterError
from retriever.results import Intents, Result
from retriever.search.candidates import Candidate
from retriever.search.fetch import Fetched, StaleVersionError, fetch
from retriever.search.fusion import rank
from retriever.search.legs import Narrowing, plan_legs
from retriever.search.narrowing import apply_intents
from retriever.search.report import report
from retriever.search.request import Request
from retriever.search.rerank import rerank
from retriever.search.sections import build_sections, plan_windows
from retriever.search.threads import meanwhile


def search(request: Request) -> Result:
    with request.timed("total"):
        for _ in range(READ_ATTEMPTS):
            with suppress(StaleVersionError):
                return _search(request)
    raise ClusterError("The documents that match keep changing, or part of the index is hidden or lost. Try again.")


def _search(request: Request) -> Result:
    intents, narrowing = request.run("intents", _intents_while_embedding)
    legs = request.run("embedding", plan_legs, narrowing)
    candidates = request.run("legs", rank, legs)
    candidates = _after_hops(request, intents, narrowing, candidates)
    candidates = rerank(request, narrowing, candidates)
    fetched = request.run("fetch", fetch, plan_windows(candidates, request.options))
    sections = request.run("sections", build_sections, candidates, fetched)
    result = report(request, intents, candidates, fetched, sections)
    _add_trail_and_images(request, result, candidates[: request.options.top_k], fetched)
    return result


def _intents_while_embedding(request: Request) -> tuple[Intents, Narrowing]:
    options, words = request.options, request.question.words
    if options.intents == "without_intents" or options.mode == "keyword" or not words:
        return apply_intents(request)
    # The model gives up the interpreter's lock at once, so it starts first.
    with meanwhile(lambda: request.vector(words)):
        return apply_intents(request)


# What only some searches need is imported late, so that a command starts sooner.
def _after_hops(request: Request, intents: Intents, narrowing: Narrowing, ranked: list[Candidate]) -> list[Candidate]:
    if request.options.strategy != "precise":
        return ranked
    from retriever.search.hops.follow import follow_names

    return request.run("hops", follow_names, intents, narrowing, ranked)


def _add_trail_and_images(request: Request, result: Result, hits: list[Candidate], fetched: Fetched) -> None:
    if request.options.strategy == "precise":
        from retriever.search.hops.trail import add_trail

        add_trail(result, hits, fetched)
    if request.options.images:
        from retriever.search.images import add_images

        request.run("images", add_images, result, fetched.documents.values())
