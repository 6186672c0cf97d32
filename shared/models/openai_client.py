"""One connection to Azure OpenAI or a compatible server.

Calls take the SDK's raw path: building its typed objects for every token would double the CPU
that a turn costs.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import httpx2
import openai
from pydantic_core import from_json

from shared.connections import Connections
from shared.errors import Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.loopback import is_loopback_host
from shared.models.openai_transport import http_client
from shared.settings.sections import ModelSettings

Json = dict[str, Any]

_SCOPE = "https://cognitiveservices.azure.com/.default"
_CONNECT_SECONDS = 10
_DONE = b"[DONE]"
_READS_PER_SECOND = 2000
"""For all streams together. Past that, each takes its tokens a few at a time."""
_LONGEST_PAUSE_SECONDS, _SHORTEST_PAUSE_SECONDS = 0.1, 0.005
_MODEL_SETTINGS = "CHAT_DEPLOYMENT_NAME and EMBEDDING_DEPLOYMENT_NAME"
_AZURE = Upstream(
    "Azure OpenAI",
    "Give the app's identity the Cognitive Services OpenAI User role, "
    "or check AZURE_OPENAI_API_KEY.",
    f"AI_FOUNDRY_ACCOUNT_ENDPOINT, OPENAI_API_VERSION, {_MODEL_SETTINGS}",
)
_COMPATIBLE = Upstream(
    "OPENAI_BASE_URL's server", "Check OPENAI_API_KEY.", f"OPENAI_BASE_URL, {_MODEL_SETTINGS}"
)


class RejectedRequestError(UpstreamError):
    """A 400, with the provider's `error` object for deciding what to do. Never log that."""

    def __init__(self, message: str, error: object) -> None:
        super().__init__(message, status=400)
        self.error: Mapping[str, Any] = error if isinstance(error, dict) else {"message": error}

    @property
    def is_filtered(self) -> bool:
        return self.error.get("code") in ("content_filter", "content_policy_violation")


@dataclass(frozen=True)
class OpenAIClient:
    sdk: openai.AsyncOpenAI
    upstream: Upstream
    _streams: set[httpx2.Response] = field(default_factory=set, init=False, compare=False)

    @classmethod
    def for_settings(
        cls, settings: ModelSettings, identity: AppIdentity, connections: Connections | None = None
    ) -> Self:
        shared: Json = {"max_retries": 0, "http_client": http_client(connections)}
        if not settings.ai_foundry_account_endpoint:
            # The SDK insists on a key, which local servers ignore.
            key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
            sdk = openai.AsyncOpenAI(base_url=settings.openai_base_url, api_key=key, **shared)
            return cls(sdk, _COMPATIBLE)
        if settings.azure_openai_api_key:
            shared["api_key"] = settings.azure_openai_api_key.get_secret_value()
        else:
            shared["azure_ad_token_provider"] = lambda: identity.token(_SCOPE)
        sdk = openai.AsyncAzureOpenAI(
            azure_endpoint=settings.ai_foundry_account_endpoint,
            api_version=settings.openai_api_version,
            **shared,
        )
        return cls(sdk, _AZURE)

    async def call(
        self, path: str, body: Json | None, seconds: float | None, query: Json | None = None
    ) -> Json:
        """A POST, or a GET when there is no body."""
        async with self._send(path, body, seconds, query) as response:
            return self._object(await response.aread())

    @asynccontextmanager
    async def events(self, path: str, body: Json) -> AsyncIterator[AsyncIterator[Json]]:
        """The JSON objects of a server-sent event stream. Leaving closes the connection."""
        async with self.batches(path, body) as batches:
            yield (event async for batch in batches for event in batch)

    @asynccontextmanager
    async def batches(self, path: str, body: Json) -> AsyncIterator[AsyncIterator[Iterator[Json]]]:
        """As `events`, with those that arrived together in one batch."""
        async with self._send(path, body, None) as response:
            self._streams.add(response)
            try:
                yield self._batches(response)
            finally:
                self._streams.remove(response)

    async def aclose(self) -> None:
        await self.sdk.close()

    @asynccontextmanager
    async def _send(
        self, path: str, body: Json | None, seconds: float | None, query: Json | None = None
    ) -> AsyncIterator[httpx2.Response]:
        send = self.sdk.get if body is None else partial(self.sdk.post, body=body)
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        with self._translated():
            response = await send(
                path,
                cast_to=httpx2.Response,
                stream=True,
                options={"timeout": timeout, "params": query or {}},
            )
            try:
                yield response
            finally:
                await response.aclose()

    async def _batches(self, response: httpx2.Response) -> AsyncIterator[Iterator[Json]]:
        # Split as bytes: as text, a U+2028 inside the JSON would end a line too.
        unfinished = b""
        async for chunk in response.aiter_bytes():
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            events = [line[5:].strip() for line in lines if line.startswith(b"data:")]
            yield (self._object(data) for data in events if data not in (b"", _DONE))
            # Passing on each token of a crowd by itself would leave no time for new questions.
            pause = min(len(self._streams) / _READS_PER_SECOND, _LONGEST_PAUSE_SECONDS)
            if pause >= _SHORTEST_PAUSE_SECONDS and _DONE not in events:
                await asyncio.sleep(pause)

    def _object(self, data: bytes) -> Json:
        try:
            value = _parsed(data)
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise self.upstream.malformed()
        return value

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except openai.BadRequestError as error:
            raise RejectedRequestError(str(self.upstream.answered(400)), error.body) from None
        except openai.APIStatusError as error:
            raise self.upstream.answered(error.status_code, error.response.headers) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            if isinstance(error.__cause__, UpstreamError):  # From fetching a token.
                raise error.__cause__ from None
            # The SDK calls every failure to connect a timeout. The first cause knows better.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            failure = self.upstream.unreachable(cause)
            # A server on this machine that is not running will not start by itself.
            is_local = is_loopback_host(self.sdk.base_url.host)
            failure.transient = not (is_local and isinstance(cause, ConnectionRefusedError))
            raise failure from None


def _parsed(data: bytes) -> object:
    try:
        return from_json(data)
    except ValueError:  # The faster parser refuses half a surrogate pair, which models do send.
        return json.loads(data)
