"""A large collection without the hours of embedding: a corpus many times over, with perturbed vectors."""

from functools import cache
from unittest.mock import patch

import numpy as np

from retriever import Retriever
from retriever.evaluation import LabelledSet, index_set
from retriever.models.identity import DEFAULT_MODEL
from retriever.models.runtimes import local_runtime

# Relative to a vector's length. A copy then has a cosine of about 0.9 to its original.
NOISE = 0.5


def multiplied(dataset: LabelledSet, factor: int) -> Retriever:
    """The corpus `factor` times. Each copy passes through the whole ingest, but the model runs once a text."""
    copies = [row.model_copy(update={"id": f"{row.id}-{copy}"}) for copy in range(factor) for row in dataset.documents]
    large = LabelledSet(f"{dataset.name}-x{factor}", copies, [])
    runtime = local_runtime(DEFAULT_MODEL, None, onnx=True)
    encode = runtime.encode
    embed_once = cache(lambda text: encode([text])[0])
    random = np.random.default_rng(0)

    def perturbed(texts: list[str]) -> np.ndarray:
        vectors = np.stack([embed_once(text) for text in texts])
        spread = NOISE * np.linalg.norm(vectors, axis=1, keepdims=True) / np.sqrt(vectors.shape[1])
        return vectors + spread * random.standard_normal(vectors.shape)

    retriever = Retriever(collection=large.collection)
    with patch.object(runtime, "encode", perturbed):
        index_set(retriever, large)
    return retriever
