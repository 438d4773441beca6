"""One request to an endpoint that speaks OpenAI's embeddings API, and what its failure means."""

from __future__ import annotations

import json
import os
import random
import re
import time
from typing import Any

from loom_cli.errors import EmbedderError
from loom_cli.workspace import deadline

_DEFAULT_URL = "https://api.openai.com/v1"
_TEMPORARY = (408, 409, 429)
_BAD_INPUT = (400, 413, 422)
# Matches errors that are about size despite their status. llama.cpp and Ollama answer 500 to a text that
# is too long, and OpenAI answers 429 to a request with more tokens than its limit per minute.
_ABOUT_SIZE = r"too (large|long)|context (length|size)"
_LONGEST_WAIT = 30.0


class RequestError(EmbedderError):
    """A failed request.

    It may work later if `is_temporary`, and with less text or other text if `may_be_input`.
    `wait` is how many seconds the server asked to wait.
    """

    def __init__(
        self, cause: str, *, is_temporary: bool, may_be_input: bool, wait: float | None = None
    ) -> None:
        super().__init__(
            f"The embeddings endpoint failed ({cause}). Check OPENAI_BASE_URL, or try later."
            if is_temporary
            else f"The embeddings endpoint refused ({cause}). "
            "Check the model's name, OPENAI_BASE_URL and OPENAI_API_KEY."
        )
        self.is_temporary, self.may_be_input, self.wait = is_temporary, may_be_input, wait


class Endpoint:
    """The address and key come from OPENAI_BASE_URL and OPENAI_API_KEY, never from a notebook."""

    def __init__(self, model: str, timeout: float, retries: int) -> None:
        self._model = model
        self._timeout = timeout
        self._retries = retries
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        base, _, query = (os.environ.get("OPENAI_BASE_URL") or _DEFAULT_URL).strip().partition("?")
        parameters = [one for one in query.split("&") if one]
        identifying = [one for one in parameters if not one.startswith("api-version=")]
        self._is_azure = identifying != parameters
        # The address that people copy from Azure's portal already ends in /embeddings.
        path = base.rstrip("/").removesuffix("/embeddings" if self._is_azure else "") + "/embeddings"
        self._url = f"{path}?{query}" if query else path
        #: Tells this server from others. It leaves out `api-version`, which does not change the models.
        self.identity = f"{path}?{'&'.join(identifying)}" if identifying else path

    def vectors(self, texts: list[str], *, retry_bad_input: bool = True) -> list[list[float]]:
        self._check_settings()
        body = json.dumps({"model": self._model, "input": texts, "encoding_format": "float"}).encode()
        attempt = 0
        while True:
            try:
                return _vectors(self._post(body, len(texts)), len(texts))
            except RequestError as error:
                wait = 0.5 * 2**attempt * random.uniform(0.75, 1) if error.wait is None else error.wait
                attempt += 1
                may_help = error.is_temporary and (retry_bad_input or not error.may_be_input)
                if (
                    not may_help
                    or attempt > self._retries
                    or wait > min(_LONGEST_WAIT, deadline.seconds_left())
                ):
                    raise
                time.sleep(wait)

    def _check_settings(self) -> None:
        if not self._url.startswith(("http://", "https://")):
            raise EmbedderError("OPENAI_BASE_URL is not a URL. Set it like http://localhost:11434/v1.")
        if not self._key and self._url.startswith(_DEFAULT_URL):
            raise EmbedderError(
                "There is no API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise EmbedderError("OPENAI_API_KEY holds characters that no key has. Set it again.")

    def _credential(self) -> tuple[str, str]:
        # Azure wants its API keys in the `api-key` header. Only an Entra token (a JWT) is a bearer token.
        if self._is_azure and self._key.count(".") != 2:
            return "api-key", self._key
        return "Authorization", f"Bearer {self._key}"

    def _post(self, body: bytes, count: int) -> bytes:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        request = Request(self._url, body, {"Content-Type": "application/json", "User-Agent": "loom"})
        if self._key:
            # A redirect must not carry the key to another host.
            request.add_unredirected_header(*self._credential())
        try:
            with urlopen(request, timeout=min(self._timeout, max(deadline.seconds_left(), 0.1))) as response:
                return bytes(response.read())
        except HTTPError as error:
            with error:
                message = " ".join(error.read(2000).decode(errors="replace").split())
            message = message.replace(self._key, "...") if self._key else message
            raise _failure(error.code, message, _retry_after(error.headers)) from None
        except (OSError, HTTPException) as error:
            # A timeout while connecting is a URLError. A TimeoutError means that the batch took too long.
            is_slow = isinstance(error, TimeoutError) and count > 1
            cause = str(getattr(error, "reason", error))
            raise RequestError(cause, is_temporary=True, may_be_input=is_slow) from None


def _failure(status: int, message: str, wait: float | None) -> RequestError:
    is_too_much = status in (429, 500) and re.search(_ABOUT_SIZE, message) is not None
    # An exhausted quota is also a 429, but waiting does not help.
    is_lasting = is_too_much or status == 501 or "insufficient_quota" in message
    return RequestError(
        f"HTTP {status}: {message[:300]}",
        is_temporary=(status in _TEMPORARY or status >= 500) and not is_lasting,
        may_be_input=is_too_much or status in _BAD_INPUT or (status == 500 and wait is None),
        wait=wait,
    )


def _retry_after(headers: Any) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            return max(0.0, float(headers.get(name)) * unit)
        except (TypeError, ValueError):
            continue
    return None


def _vectors(body: bytes, count: int) -> list[list[float]]:
    try:
        by_index = {
            item.get("index", at): item["embedding"] for at, item in enumerate(json.loads(body)["data"])
        }
        return [by_index[index] for index in range(count)]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise EmbedderError(
            "The endpoint's answer does not hold an embedding for each text. Check OPENAI_BASE_URL."
        ) from None
