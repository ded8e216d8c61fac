"""Questions and paragraphs to vectors, with the collection's model and no other."""

import numpy as np

from retriever.errors import ModelError, RefusedTextError
from retriever.models.identity import DEFAULT_MODEL, ModelIdentity, full_name, known_prefixes
from retriever.models.runtimes import EndpointRuntime, Runtime, local_runtime
from retriever.settings import Settings

# Cosine ignores length, and whole numbers are half the JSON of four decimals.
VECTOR_LENGTH = 10_000


class Embedder:
    def __init__(self, settings: Settings, recorded: ModelIdentity | None = None) -> None:
        """Loads the model that the settings name, else the recorded one, else the default."""
        name = full_name(settings.model or (recorded.name if recorded else DEFAULT_MODEL))
        if recorded and name != recorded.name:
            raise _other_model(recorded, name)
        self.runtime = _runtime(settings, name)
        query, passage = (recorded.query_prefix, recorded.passage_prefix) if recorded else self._own_prefixes(name)
        self.identity = ModelIdentity(
            name=name,
            dimension=recorded.dimension if recorded else self.runtime.encode(["dimension"]).shape[1],
            pooling=self.runtime.pooling,
            query_prefix=query if settings.query_prefix is None else settings.query_prefix,
            passage_prefix=passage if settings.passage_prefix is None else settings.passage_prefix,
        )
        if recorded and not recorded.same_as(self.identity):
            raise _other_model(recorded, str(self.identity))

    def _own_prefixes(self, name: str) -> tuple[str, str]:
        query, passage = known_prefixes(name)
        prompts = self.runtime.prompts
        return prompts.get("query", query), prompts.get("document", prompts.get("passage", passage))

    def question(self, text: str) -> np.ndarray:
        return self.questions([text])[0]

    def questions(self, texts: list[str]) -> np.ndarray:
        return self._embed([self.identity.query_prefix + text for text in texts])

    def passages(self, texts: list[str]) -> np.ndarray:
        return self._embed([self.identity.passage_prefix + text for text in texts])

    def _embed(self, texts: list[str]) -> np.ndarray:
        vectors = self.runtime.encode(texts)
        if vectors.shape[1] != self.identity.dimension:
            raise _other_model(self.identity, f"one that gives {vectors.shape[1]} dimensions")
        lengths = np.sqrt(np.vecdot(vectors, vectors))[:, None]
        if not all(0 < length < np.inf for length in lengths.flat):
            raise RefusedTextError(f"{self.identity.name} gave a vector that is zero or not a number.")
        return np.rint(vectors * (VECTOR_LENGTH / lengths)).astype(np.int16)

    def budget_tokens(self, text: str, model_tokens: int | None = None) -> int:
        """What `text` costs of max_tokens. The agent's tokenizer is not ours, so the higher of two measures counts."""
        return max(self.runtime.count_tokens(text) if model_tokens is None else model_tokens, -(-len(text) // 4))


def _runtime(settings: Settings, name: str) -> Runtime:
    if settings.embedding_url:
        from retriever.models.endpoint import Endpoint

        key, timeout = settings.embedding_api_key, settings.endpoint_timeout
        return EndpointRuntime(Endpoint(settings.embedding_url, settings.model or name, key, timeout))
    return local_runtime(name, settings.model_folder, onnx=name == DEFAULT_MODEL and settings.model_runtime == "auto")


def _other_model(recorded: ModelIdentity, given: str) -> ModelError:
    return ModelError(
        f"This collection was embedded with the model {recorded}, not {given}. "
        "Use that model, or change it with `retriever reindex --model NAME`."
    )
