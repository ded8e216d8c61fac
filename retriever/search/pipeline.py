"""A search, from top to bottom."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from retriever.cluster.catalog import READ_ATTEMPTS
from retriever.errors import ClusterError
from retriever.results import Intents, Result
from retriever.search.fetch import StaleVersionError, fetch
from retriever.search.fusion import rank
from retriever.search.legs import Narrowing, plan_legs
from retriever.search.narrowing import apply_intents
from retriever.search.report import report
from retriever.search.request import Request
from retriever.search.rerank import rerank
from retriever.search.sections import build_sections, plan_windows


def search(request: Request) -> Result:
    with request.timed("total"):
        for _ in range(READ_ATTEMPTS):
            with suppress(StaleVersionError):
                return _search(request)
    raise ClusterError("The documents that match keep changing, or part of the index is hidden or lost. Try again.")


def _search(request: Request) -> Result:
    options = request.options
    with request.timed("intents"):
        intents, narrowing = _intents_while_embedding(request)
    with request.timed("embedding"):
        legs = plan_legs(request, narrowing)
    with request.timed("legs"):
        candidates = rank(request, legs)
    if options.strategy == "precise":
        from retriever.hops.follow import follow_names

        with request.timed("hops"):
            candidates = follow_names(request, intents, narrowing, candidates)
    candidates = rerank(request, narrowing, candidates)
    with request.timed("fetch"):
        fetched = fetch(request, plan_windows(candidates, options))
    with request.timed("sections"):
        recount = request.own_tokenizer is not None
        sections = build_sections(candidates, fetched, options, request.count_tokens, recount, request.warn)
    result = report(request, intents, candidates[: options.top_k], fetched, sections)
    if options.strategy == "precise":
        from retriever.hops.trail import add_trail

        add_trail(result, candidates[: options.top_k], fetched)
    if options.images:
        from retriever.search.images import add_images

        with request.timed("images"):
            add_images(request, result, fetched.documents.values())
    return result


def _intents_while_embedding(request: Request) -> tuple[Intents, Narrowing]:
    options, words = request.options, request.question.words
    if options.intents == "without_intents" or options.mode == "keyword" or not words:
        return apply_intents(request)
    # A thread for this search alone: a shared pool would hang in a forked process.
    with ThreadPoolExecutor(1) as pool:
        intents = pool.submit(apply_intents, request)
        request.vector(words)
        return intents.result()
