"""Calling Azure AI Search, for an index or a knowledge base."""

import json
import logging
from collections.abc import Awaitable, Callable, Container, Mapping
from typing import Any

import aiohttp
from azure.core import AsyncPipelineClient
from azure.core.credentials import AzureKeyCredential
from azure.core.pipeline.policies import AzureKeyCredentialPolicy, RequestIdPolicy, UserAgentPolicy
from azure.core.pipeline.transport import AioHttpTransport
from azure.core.rest import AsyncHttpResponse, HttpRequest
from pydantic import SecretStr
from pydantic_core import to_json

from shared.azure_errors import translated
from shared.connections import Connections
from shared.errors import Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.identity.source_access import user_refusal
from shared.proxies import has_proxy
from shared.trace_context import trace_headers
from shared.version import __version__

logger = logging.getLogger(__name__)
Json = dict[str, Any]

SEARCH_SCOPE = "https://search.azure.com/.default"
SOURCE_AUTHORIZATION = "x-ms-query-source-authorization"
ACCESS = "Give the app's identity the Search Index Data Reader role, or check SEARCH_API_KEY."
INDEX = Upstream(
    "Azure AI Search", ACCESS, "SEARCH_SERVICE_QUERY_ENDPOINT and SEARCH_RAG_INDEX_NAME"
)
_RANKED = 50
_CONNECT_SECONDS = 10
_RETRIEVAL_PLAN = (
    "The free monthly allowance for knowledge retrieval is spent. Set the search service's "
    "knowledgeRetrieval plan to standard, which is billed; the template does with RAGFN_FOUNDRY_IQ."
)
_SEMANTIC_PLAN = (
    "The free monthly allowance for semantic ranking is spent. Set the search service's "
    "semanticSearch plan to standard, which is billed."
)
_FIRST_VERSION_WITH_USER_TOKENS = "2025-05-01-preview"
_FIRST_STABLE_VERSION_WITH_USER_TOKENS = "2026-10-01"
_VERSION_FOR_USER_TOKENS = "2025-11-01-preview"


def vector_query(vector: list[float], field: str, top: int) -> Json:
    """`top` still limits the reply. The rest are candidates for fusion and the semantic ranker."""
    return {"kind": "vector", "vector": vector, "fields": field, "k": max(top, _RANKED)}


def index_api_version(configured: str, user_token: str | None) -> str:
    """An older version would ignore the user's token, and search as the app."""
    return trimming_version(configured) if user_token else configured


def trimming_version(configured: str) -> str:
    """That version, or a later one if it knows nothing of permissions."""
    is_preview = configured.lower().endswith("preview")
    first = (
        _FIRST_VERSION_WITH_USER_TOKENS if is_preview else _FIRST_STABLE_VERSION_WITH_USER_TOKENS
    )
    return _VERSION_FOR_USER_TOKENS if configured < first else configured


class _PooledTransport(AioHttpTransport):  # type: ignore[misc]
    def __init__(self, connections: Connections, read_timeout: float) -> None:
        super().__init__(connection_timeout=_CONNECT_SECONDS, read_timeout=read_timeout)
        self._connections = connections

    async def open(self) -> None:
        self.session: aiohttp.ClientSession | None = self.session or self._connections.open(
            trust_env=has_proxy()
        )

    async def close(self) -> None:
        if self.session:
            await self._connections.close(self.session)


class RestClient(AsyncPipelineClient[HttpRequest, AsyncHttpResponse]):
    """What the Search SDK's clients send through.

    They add only their models, which lack the preview versions' members and are slow to import.
    """

    def __init__(self, endpoint: str, **options: Any) -> None:
        super().__init__(endpoint, **options)
        self._endpoint = endpoint.rstrip("/")

    def send_request(
        self, request: HttpRequest, *, stream: bool = False, **options: Any
    ) -> Awaitable[AsyncHttpResponse]:
        request.url = self._endpoint + request.url  # `format_url` fails on braces in an address.
        return super().send_request(request, stream=stream, **options)


class SearchService:
    def __init__(
        self,
        upstream: Upstream,
        client: Callable[..., RestClient],
        identity: AppIdentity,
        key: SecretStr | None,
        read_timeout: float,
        connections: Connections | None = None,
    ) -> None:
        """`client` is `RestClient`, or a client of the Search SDK, with its endpoint bound."""
        self._upstream = upstream
        self._identity = None if key else identity
        secret = AzureKeyCredential(key.get_secret_value()) if key else None
        signing = [AzureKeyCredentialPolicy(secret, "api-key")] if secret else []
        self._client = client(
            credential=secret or identity.credential(),
            # Not the SDK's usual ones. Its token policy takes a user's claims challenge for its
            # own and sends again, its log quotes the provider's text, and we do the retrying.
            policies=[
                RequestIdPolicy(),
                UserAgentPolicy(user_agent=f"ragfn/{__version__}"),
                *signing,
            ],
            transport=_PooledTransport(connections or Connections(), read_timeout),
        )

    async def post(
        self,
        path: str,
        version: str,
        body: Json,
        user_token: str | None,
        more_headers: Mapping[str, str] | None = None,
    ) -> tuple[int, Json]:
        """One attempt. Gives the status, 200 or 206, and the reply."""
        # Not `json.dumps`, which takes a millisecond to write a vector.
        return await self.send("POST", path, version, to_json(body), user_token, more_headers)

    async def send(
        self,
        method: str,
        path: str,
        version: str,
        content: bytes | None = None,
        user_token: str | None = None,
        more_headers: Mapping[str, str] | None = None,
        accepted: Container[int] = (200, 206),
    ) -> tuple[int, Json]:
        """One attempt, with JSON that is already encoded."""
        headers = {"Content-Type": "application/json", **trace_headers(), **(more_headers or {})}
        if self._identity:
            headers["Authorization"] = f"Bearer {await self._identity.token(SEARCH_SCOPE)}"
        if user_token:
            headers[SOURCE_AUTHORIZATION] = user_token
        request = HttpRequest(
            method, path, params={"api-version": version}, headers=headers, content=content
        )
        with translated(self._upstream):
            response = await self._client.send_request(request, stream=True)
            try:
                reply = await response.read()
            finally:
                await response.close()
        status = response.status_code
        if user_token and status in (401, 403):
            logger.warning("If this happens to every user: %s", self._upstream.access)
            raise user_refusal(status, response.headers)
        if status == 402:
            advice = _RETRIEVAL_PLAN if path.startswith("/knowledgebases") else _SEMANTIC_PLAN
            raise UpstreamError(f"{self._upstream.answered(status)} {advice}", status=status)
        if status not in accepted:
            raise self._upstream.answered(status, response.headers)
        return status, self._parsed(reply)

    async def aclose(self) -> None:
        await self._client.close()

    def _parsed(self, reply: bytes) -> Json:
        try:
            document = json.loads(reply)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise self._upstream.malformed()
        return document
