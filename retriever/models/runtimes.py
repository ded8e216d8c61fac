"""The three ways to turn text into vectors."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from retriever.errors import ModelError, missing_extra
from retriever.models.default_files import fused_model, model_file

if TYPE_CHECKING:
    from retriever.models.endpoint import Endpoint


class Runtime(Protocol):
    pooling: str  # empty where it cannot be known
    max_tokens: int
    batch_size: int
    workers: int
    prompts: dict[str, str]

    def encode(self, texts: list[str]) -> np.ndarray: ...

    def count_tokens(self, text: str) -> int: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxRuntime:
    """The default model in int8. One text a call on one thread is the fastest way to fill the cores, and it keeps a
    vector independent of the texts around it, which dynamic quantization otherwise would not."""

    pooling = "mean"
    max_tokens = 256
    batch_size = 1

    def __init__(self, folder: Path | None) -> None:
        from tokenizers import Tokenizer

        from retriever.models.sessions import Sessions

        self.workers = cores()
        self.prompts: dict[str, str] = {}
        self._tokenizer = Tokenizer.from_file(str(model_file("tokenizer.json", folder)))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._sessions = Sessions(fused_model(folder))

    def encode(self, texts: list[str]) -> np.ndarray:
        return np.concatenate([self._encode_one(text) for text in texts])

    def _encode_one(self, text: str) -> np.ndarray:
        *tokens, closing = self._tokenizer.encode(text).ids
        ids = np.array([[*tokens[: self.max_tokens - 1], closing]], dtype=np.int64)
        return self._sessions.run({"input_ids": ids})

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))


class SentenceTransformersRuntime:
    batch_size = 64
    workers = 1  # torch spreads one call over the cores, or the GPU

    def __init__(self, name: str) -> None:
        from copy import deepcopy
        from threading import Lock

        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ModelError(missing_extra(f"The model {name}", "models")) from None
        try:
            self._model = SentenceTransformer(name)
        except Exception as error:
            raise ModelError(
                f"The model {name} could not be loaded. Check its name, or set model_folder. {error}"
            ) from error
        modes = (
            module.get_config_dict().get("pooling_mode") for module in self._model if hasattr(module, "pooling_mode")
        )
        self.pooling = str(next(modes, ""))
        self.max_tokens = self._model.max_seq_length or 512
        self.prompts = {role: prompt for role, prompt in self._model.prompts.items() if prompt}
        # The model sets truncation on its own tokenizer at each call, which is not safe across threads.
        self._lock = Lock()
        self._counter = deepcopy(self._model.tokenizer)

    def encode(self, texts: list[str]) -> np.ndarray:
        with self._lock:
            return np.asarray(self._model.encode(texts, prompt="", show_progress_bar=False))

    def count_tokens(self, text: str) -> int:
        return len(self._counter.encode(text, add_special_tokens=False, verbose=False))


class EndpointRuntime:
    pooling = ""
    max_tokens = 512  # what nearly every served model takes
    batch_size = 32
    workers = 4

    def __init__(self, endpoint: "Endpoint") -> None:
        self.prompts: dict[str, str] = {}
        self._endpoint = endpoint

    def encode(self, texts: list[str]) -> np.ndarray:
        reply = self._endpoint.post("embeddings", {"input": texts})
        try:
            rows = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
            return np.array([rows[place] for place in range(len(texts))], dtype=np.float32).reshape(len(texts), -1)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ModelError(f"The reply of {self._endpoint.model} does not hold one vector for each text.") from None

    def count_tokens(self, text: str) -> int:
        """The endpoint's tokenizer is unknown. Three bytes a token is on the safe side, for Chinese too."""
        return -(-len(text.encode()) // 3)


@cache
def local_runtime(name: str, folder: Path | None, onnx: bool) -> Runtime:
    """Shared by every retriever in the process."""
    return OnnxRuntime(folder) if onnx else SentenceTransformersRuntime(str(folder or name))
