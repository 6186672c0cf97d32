"""Writing to the index on Azure AI Search."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from urllib.parse import quote

from shared.errors import Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.retrieval.filters import odata_literal
from shared.retrieval.search_service import Json, RestClient, SearchService
from shared.retry import RetryPolicy
from shared.settings.sections import SearchSettings

API_VERSION = "2026-10-01"
"""The first stable one with permission filters."""

_WHERE = "SEARCH_SERVICE_QUERY_ENDPOINT and SEARCH_RAG_INDEX_NAME"
_DOCUMENTS = Upstream(
    "Azure AI Search",
    "Writing needs the Search Index Data Contributor role, or an admin key in SEARCH_API_KEY.",
    f"{_WHERE}, and that the index exists (`ragfn index` creates it) and has GPT-RAG's fields, "
    "with vectors as long as those of EMBEDDING_DEPLOYMENT_NAME",
)
_SCHEMA = Upstream(
    "Azure AI Search",
    "Reading or making the index needs the Search Service Contributor role, "
    "or an admin key in SEARCH_API_KEY.",
    _WHERE,
)
_BATCH_ACTIONS = 1000
_BATCH_BYTES = 15_000_000  # The service's limit is "about 16 MB".
_PAGE = 1000
_MAX_SKIP = 100_000
_PASSING_FAILURES = frozenset({409, 422, 429, 500, 503})
# Without this, a listing lacks every chunk that is not public.
_UNTRIMMED = {"x-ms-enable-elevated-read": "true"}

Batch = dict[str, bytes]


@dataclass
class Written:
    confirmed: int = 0
    refused: dict[str, int] = field(default_factory=dict)
    """The last status of each key that the index did not take."""

    @property
    def statuses(self) -> str:
        return ", ".join(map(str, sorted(set(self.refused.values()))))


class _SomeFailedError(UpstreamError):
    pass


@dataclass(frozen=True)
class NamedIndex:
    """Another index than that of the documents."""

    name: str
    setting: str


class SearchIndex:
    def __init__(
        self, settings: SearchSettings, identity: AppIdentity, other: NamedIndex | None = None
    ) -> None:
        self.name = other.name if other else settings.search_rag_index_name or ""
        self.setting = other.setting if other else "SEARCH_RAG_INDEX_NAME"
        upstreams = [_DOCUMENTS, _SCHEMA]
        if other:
            where = f"SEARCH_SERVICE_QUERY_ENDPOINT and {other.setting}, and the index's fields"
            upstreams = [replace(upstream, location=where) for upstream in upstreams]
        self._path = f"/indexes/{quote(self.name, safe='')}"
        client = partial(RestClient, settings.search_service_query_endpoint or "")
        self._documents, self._schema = (
            SearchService(upstream, client, identity, settings.search_api_key, read_timeout=120)
            for upstream in upstreams
        )

    async def aclose(self) -> None:
        await self._documents.aclose()
        await self._schema.aclose()

    async def schema(self) -> Json | None:
        try:
            _, schema = await self._schema.send("GET", self._path, API_VERSION)
        except UpstreamError as error:
            if error.status == 404:
                return None
            raise
        if not isinstance(schema.get("fields"), list):
            raise _SCHEMA.malformed()
        return schema

    async def put_schema(self, schema: Json) -> None:
        """Creates the index or, given its ETag, changes it. It never overwrites another's work."""
        etag = schema.get("@odata.etag")
        headers = {"If-Match": etag} if etag else {"If-None-Match": "*"}
        headers["Prefer"] = "return=representation"
        content = json.dumps(schema).encode()
        await self._schema.send("PUT", self._path, API_VERSION, content, None, headers, (200, 201))

    async def create(self, schema: Json) -> Json:
        """Gives the definition in force, which is another instance's if that came first."""
        try:
            await self.put_schema(schema)
        except UpstreamError as error:
            if error.status not in (409, 412) or not (theirs := await self.schema()):
                raise
            return theirs
        return schema

    async def keys(self, scope: str, retries: RetryPolicy, *, sortable: bool = False) -> set[str]:
        """The keys of all chunks that match the filter, whoever may read them."""
        return {hit["id"] for hit in await self.find(scope, ["id"], retries, sortable=sortable)}

    async def find(
        self, scope: str, fields: Sequence[str], retries: RetryPolicy, *, sortable: bool = False
    ) -> list[Json]:
        """Those fields of the same chunks. `id` must be one of them."""
        return [hit async for hit in self.each(scope, fields, retries, sortable=sortable)]

    async def each(
        self, scope: str, fields: Sequence[str], retries: RetryPolicy, *, sortable: bool = False
    ) -> AsyncIterator[Json]:
        """As `find`, holding one page at a time."""
        count, page = 0, list[Json]()
        while True:
            query: Json = {"search": "*", "select": ",".join(fields), "top": _PAGE, "filter": scope}
            if not sortable:
                query["skip"] = count
                if count > _MAX_SKIP:
                    raise UpstreamError(
                        f"An index whose id is not sortable cannot be listed past {_MAX_SKIP:,} "
                        "chunks. Name a new one in SEARCH_RAG_INDEX_NAME."
                    )
            else:
                query["orderby"] = "id"
                if page:
                    query["filter"] = f"({scope}) and id gt {odata_literal(page[-1]['id'])}"
            page = await retries.run(partial(self._page, query, fields))
            count += len(page)
            for hit in page:
                yield hit
            if len(page) < _PAGE:
                return

    async def upload(self, chunks: Iterable[Mapping[str, object]], retries: RetryPolicy) -> Written:
        return await self._write(({"@search.action": "upload", **c} for c in chunks), retries)

    async def delete(self, keys: Iterable[str], retries: RetryPolicy) -> Written:
        return await self._write(({"@search.action": "delete", "id": k} for k in keys), retries)

    async def merge(
        self,
        changes: Iterable[Mapping[str, object]],
        retries: RetryPolicy,
        deleting: Iterable[str] = (),
    ) -> Written:
        """In one request, if they fit. It is the nearest that Search has to a transaction."""
        merges = ({"@search.action": "merge", **c} for c in changes)
        deletes = ({"@search.action": "delete", "id": k} for k in deleting)
        return await self._write(chain(merges, deletes), retries)

    async def _page(self, query: Json, fields: Sequence[str]) -> list[Json]:
        path = f"{self._path}/docs/search"
        _, reply = await self._documents.post(path, API_VERSION, query, None, _UNTRIMMED)
        try:
            return [{name: hit[name] for name in fields} for hit in reply["value"]]
        except (KeyError, TypeError):
            raise _DOCUMENTS.malformed() from None

    async def _write(self, actions: Iterable[Json], retries: RetryPolicy) -> Written:
        written = Written()
        for batch in await asyncio.to_thread(_batches, actions):
            with suppress(_SomeFailedError):
                await retries.run(partial(self._send, batch, written))
        return written

    async def _send(self, batch: Batch, written: Written) -> None:
        """Leaves in `batch` only what is worth sending again."""
        content = b'{"value":[' + b",".join(batch.values()) + b"]}"
        _, reply = await self._documents.send(
            "POST", f"{self._path}/docs/index", API_VERSION, content, accepted=(200, 207)
        )
        try:
            results = {each["key"]: (each["status"], each["statusCode"]) for each in reply["value"]}
            outcomes = {key: results[key] for key in batch}
        except (KeyError, TypeError):
            raise _DOCUMENTS.malformed() from None
        for key, (succeeded, status) in outcomes.items():
            if succeeded:
                written.confirmed += 1
                written.refused.pop(key, None)
            else:
                written.refused[key] = status
            if succeeded or status not in _PASSING_FAILURES:
                del batch[key]
        if batch:
            raise _SomeFailedError(
                f"The index cannot take {len(batch)} passage(s) just now.", transient=True
            )


def _batches(actions: Iterable[Json]) -> list[Batch]:
    batches: list[Batch] = []
    size = 0
    for action in actions:
        encoded = json.dumps(action, separators=(",", ":")).encode()
        size += len(encoded) + 1
        if not batches or len(batches[-1]) == _BATCH_ACTIONS or size > _BATCH_BYTES:
            batches.append({})
            size = len(encoded)
        batches[-1][action["id"]] = encoded
    return batches
