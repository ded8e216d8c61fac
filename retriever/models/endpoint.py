"""An OpenAI-compatible endpoint: the one way that text leaves the machine."""

from typing import Any

import httpx
from pydantic import SecretStr
from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_before_delay, wait_random_exponential

from retriever.errors import ModelError, RefusedTextError

_PASSING = {429, 500, 502, 503, 504}
_ABOUT_THE_TEXT = {400, 413, 422}


def _passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _PASSING
    return isinstance(error, httpx.TransportError)


class Endpoint:
    def __init__(self, url: str, model: str, key: SecretStr | None, timeout: float) -> None:
        self.model = model
        self._timeout = timeout
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._client = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        retrying = Retrying(
            retry=retry_if_exception(_passing),
            wait=wait_random_exponential(0.25, 10),
            stop=stop_after_attempt(5) | stop_before_delay(self._timeout),
            reraise=True,
        )
        where = f"The endpoint at {self._client.base_url.host} for {self.model}"
        try:
            reply = retrying(lambda: self._client.post(path, json={"model": self.model, **body}).raise_for_status())
            return reply.json()
        except httpx.HTTPStatusError as error:
            # Its body is left out: endpoints echo keys and text in their errors.
            status = error.response.status_code
            kind = RefusedTextError if status in _ABOUT_THE_TEXT else ModelError
            raise kind(f"{where} answered {status} {error.response.reason_phrase}.") from None
        except (httpx.HTTPError, ValueError) as error:
            raise ModelError(f"{where} gave no usable answer: {type(error).__name__}.") from None

    def close(self) -> None:
        self._client.close()

    def chat(self, messages: list[dict[str, Any]], max_tokens: int) -> str:
        reply = self.post("chat/completions", {"messages": messages, "temperature": 0, "max_tokens": max_tokens})
        try:
            return reply["choices"][0]["message"]["content"].strip()
        except (LookupError, TypeError, AttributeError):
            raise ModelError(f"The reply of {self.model} holds no message.") from None
