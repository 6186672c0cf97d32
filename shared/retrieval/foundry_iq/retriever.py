"""The `foundry_iq` backend: one retrieve call to a knowledge base for each search."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from urllib.parse import quote

from shared.errors import SourceAccessError, Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.identity.caller import UserCredentials
from shared.identity.source_access import SourceAccess
from shared.key_vault import KeyVaults
from shared.retrieval.foundry_iq.activity import Activity
from shared.retrieval.foundry_iq.domains import WebDomains
from shared.retrieval.foundry_iq.location import locate
from shared.retrieval.foundry_iq.mcp_headers import McpHeaders
from shared.retrieval.foundry_iq.mcp_sources import mcp_sources
from shared.retrieval.foundry_iq.plan import Plan
from shared.retrieval.foundry_iq.references import best_sources, empty_hits, only_from
from shared.retrieval.port import Retriever, SearchRequest, Source
from shared.retrieval.search_service import (
    ACCESS,
    SEARCH_SCOPE,
    SOURCE_AUTHORIZATION,
    Json,
    RestClient,
    SearchService,
)
from shared.retry import RetryPolicy
from shared.settings import Settings

_KNOWLEDGE_BASE = Upstream(
    "Foundry IQ",
    ACCESS,
    "KNOWLEDGE_BASE_ENDPOINT, KNOWLEDGE_BASE_NAME, FOUNDRY_IQ_API_VERSION, and that each source "
    "in the settings belongs to the knowledge base",
)
_RETRIES = RetryPolicy(retries=3)
# No connection, or a busy service. A 502 can be a source's refusal, and tools may have run.
_RETRIED_STATUSES = (None, 429, 503)
_GRACE_SECONDS = 15


class FoundryIq:
    def __init__(
        self,
        settings: Settings,
        identity: AppIdentity,
        access: SourceAccess,
        vaults: Callable[[], Awaitable[KeyVaults]],
        *,
        timeout_seconds: float | None = None,
        uploads: Retriever | None = None,
    ) -> None:
        """`uploads` is the index that holds them: a knowledge base can match, but not list."""
        self._uploads = uploads
        foundry = settings.foundry
        endpoint, name, key = locate(settings)
        mcp = mcp_sources(foundry)
        self._plan = Plan(foundry, mcp)
        self._domains = WebDomains(foundry)
        self._mcp_headers = McpHeaders(mcp, settings.app.key_vault_uri, identity, access, vaults)
        self._identity = identity
        self._access = access
        self._forwards_app_token = foundry.foundry_iq_forward_source_auth and not key
        self._logs_arguments = bool(mcp) and foundry.foundry_iq_mcp_log_tool_arguments
        self._path = f"/knowledgebases/{quote(name, safe='')}/retrieve"
        self._timeout = timeout_seconds or self._plan.runtime_seconds + _GRACE_SECONDS
        client = partial(RestClient, endpoint)
        self._service = SearchService(
            _KNOWLEDGE_BASE, client, identity, key, read_timeout=self._timeout + _GRACE_SECONDS
        )

    async def search(self, request: SearchRequest) -> list[Source]:
        if request.lists_uploads:
            return await self._uploads.search(request) if self._uploads else []
        request.report.kind, request.report.by_meaning = "foundry_iq", True
        credentials, body = request.credentials, self._plan.body(request)
        token = await self._access.search_token(credentials, user_only_source=self._plan.user_only)
        headers = self._work_iq_header(credentials) | await self._mcp_headers.resolve(credentials)
        if not token and self._forwards_app_token:
            headers[SOURCE_AUTHORIZATION] = await self._identity.token(SEARCH_SCOPE)
        status, reply = await _RETRIES.run(lambda: self._post(body, token, headers))

        incomplete = status == 206
        activity = [Activity.parse(step, partial=incomplete) for step in _list(reply, "activity")]
        for step in activity:
            step.log(with_arguments=self._logs_arguments)
        request.report.tool_calls += filter(None, (step.as_tool_call() for step in activity))
        self._check_required(activity, incomplete)
        references = _list(reply, "references")
        if request.scope:
            references = only_from(self._plan.kinds_by_name, references, activity)
        request.report.empty_hits = empty_hits(references, request.top)
        return best_sources(references, activity, self._domains, request.top)

    async def aclose(self) -> None:
        await self._service.aclose()

    def _work_iq_header(self, credentials: UserCredentials) -> dict[str, str]:
        if not self._plan.sends_work_iq_assertion:
            return {}
        assertion = (credentials.work_iq_assertion or credentials.api_token or "").strip()
        if not assertion:
            raise SourceAccessError(
                "Work IQ needs the user's API token, and the request has none.",
                "authentication_required",
            )
        return {"x-ms-query-work-iq-source-authorization": assertion}

    async def _post(
        self, body: Json, user_token: str | None, headers: dict[str, str]
    ) -> tuple[int, Json]:
        try:
            async with asyncio.timeout(self._timeout):
                status, reply = await self._service.post(
                    self._path, self._plan.version, body, user_token, headers
                )
        except TimeoutError:
            raise UpstreamError(
                f"Foundry IQ did not answer in {self._timeout:g} s. "
                "Check FOUNDRY_IQ_MAX_RUNTIME_SECONDS."
            ) from None
        except UpstreamError as error:
            error.transient &= error.status in _RETRIED_STATUSES
            raise
        if not reply.keys() & {"response", "references"}:
            raise _KNOWLEDGE_BASE.malformed()
        return status, reply

    def _check_required(self, activity: Sequence[Activity], incomplete: bool) -> None:
        plan = self._plan
        failed = {step.source.lower() for step in activity if step.failed and step.source}
        if lost := failed & plan.required:
            raise UpstreamError(f"A required knowledge source failed: {', '.join(sorted(lost))}.")
        if incomplete and not failed and not plan.service_enforces_required:
            raise UpstreamError("Foundry IQ answered 206 and did not say which source failed.")


def _list(reply: Json, member: str) -> list[Json]:
    items = reply.get(member) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise _KNOWLEDGE_BASE.malformed()
    return items
