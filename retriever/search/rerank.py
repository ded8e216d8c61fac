"""Has a reranker order the best candidates. Whatever goes wrong with it, the first order stands."""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace

from retriever.errors import ModelError
from retriever.models.rerankers import choose_reranker
from retriever.search.candidates import Candidate, rescored
from retriever.search.fetch import Fetched, fetch
from retriever.search.fusion import rank
from retriever.search.legs import DEPTH, Narrowing, plan_legs
from retriever.search.request import Request
from retriever.search.threads import in_background

SHORTLIST = 100
_HEAD = 5  # a chain that precise put among this many hits stays among them
_SURE_LINK = 0.15  # guesses below this chance must not crowd out the reranker's picks


def rerank(request: Request, narrowing: Narrowing, candidates: list[Candidate]) -> list[Candidate]:
    try:
        reranker = choose_reranker(request.options, request.settings)
    except ModelError as error:
        return _unchanged(request, candidates, error)
    if not (reranker and request.question.words and len(candidates) > 1):
        return candidates
    with request.timed("rerank"):
        widened = _widened(request, narrowing, candidates)
        fetched = fetch(request, (candidate.place for candidate in widened[:SHORTLIST]))
        texts = [_reading(candidate, fetched) for candidate in widened[:SHORTLIST]]
        try:
            preferred = _in_time(lambda: reranker(request.question.words, texts), request.settings.endpoint_timeout)
        except Exception as error:  # the caller's own function can raise anything
            return _unchanged(request, candidates, error)
    picked = [
        replace(widened[at], legs=widened[at].legs | {"rerank": (place, 1 / place)})
        for place, at in enumerate(preferred, 1)
    ]
    order = picked + [widened[at] for at in sorted(set(range(len(widened))) - set(preferred))]
    for size in (request.options.top_k, min(_HEAD, request.options.top_k)):
        order = _keeping_chains(order, candidates[:size], size)
    return rescored(order, candidates)


def _widened(request: Request, narrowing: Narrowing, candidates: list[Candidate]) -> list[Candidate]:
    """What deeper legs add comes last: fusing them anew would change the order that a failure falls back to."""
    if not DEPTH <= len(candidates) < SHORTLIST:
        return candidates
    known = {candidate.place for candidate in candidates}
    deeper = rank(request, plan_legs(request, narrowing, SHORTLIST))
    return candidates + [candidate for candidate in deeper if candidate.place not in known]


def _reading(candidate: Candidate, fetched: Fetched) -> str:
    paragraph = fetched.paragraphs[candidate.place]
    return "\n".join(filter(None, (fetched.documents[candidate.version].title, paragraph.heading, paragraph.text)))


def _in_time(job: Callable[[], list[int]], seconds: float) -> list[int]:
    outcome = in_background(job)
    if not wait([outcome], seconds).done:
        raise ModelError(f"It timed out after {seconds:g} s. Raise endpoint_timeout to wait longer.")
    return outcome.result()


def _keeping_chains(order: list[Candidate], head: list[Candidate], size: int) -> list[Candidate]:
    """A paragraph that a hop found rarely resembles the question, so the reranker may move it only within the head."""
    linked = {
        place for one in head if one.link and one.link.chance >= _SURE_LINK for place in (one.place, one.link.origin)
    }
    kept = linked & {one.place for one in head}
    kept |= set([one.place for one in order if one.place not in kept][: size - len(kept)])
    return sorted(order, key=lambda one: one.place not in kept)


def _unchanged(request: Request, candidates: list[Candidate], error: Exception) -> list[Candidate]:
    # Another's exception can hold keys or paths, and warnings reach remote callers.
    reason = str(error) if isinstance(error, ModelError) else f"It raised {type(error).__name__}."
    request.warn(f"The reranker failed, so the hits are in their first order. {reason}")
    return candidates
