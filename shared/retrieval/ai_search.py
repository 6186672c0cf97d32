"""The GPT-RAG index on Azure AI Search."""

import logging
import re
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from shared.connections import Connections
from shared.errors import Upstream, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.identity.caller import User, UserCredentials
from shared.identity.source_access import SourceAccess
from shared.models.port import Embedder
from shared.retrieval.filters import (
    NO_CONVERSATION,
    SHARED_CORPUS,
    UPLOAD_KEYS,
    conversation_filter,
    file_key,
    odata_literal,
    uploads_filter,
)
from shared.retrieval.links import link_to
from shared.retrieval.metadata import metadata_block
from shared.retrieval.neighbours import Neighbourhood
from shared.retrieval.port import SearchRequest, Source
from shared.retrieval.search_service import (
    ACCESS,
    Json,
    RestClient,
    SearchService,
    index_api_version,
    trimming_version,
    vector_query,
)
from shared.retry import RetryPolicy
from shared.settings.sections import SearchSettings
from shared.text import encodable

logger = logging.getLogger(__name__)

_SEARCH = Upstream(
    "Azure AI Search",
    ACCESS,
    "SEARCH_SERVICE_QUERY_ENDPOINT, SEARCH_RAG_INDEX_NAME, and that the index exists "
    "(`ragfn index` creates it) and has the fields that SEARCH_APPROACH, "
    "SEARCH_SEMANTIC_SEARCH_CONFIG and SEARCH_INCLUDE_METADATA_IN_CONTEXT need",
)
_RETRIES = RetryPolicy(retries=3)
_FIELDS = "id,content,title,filepath,url"
_UPLOAD_FIELDS = f"{_FIELDS},page,chunk_id,conversationId"
_MOST_HITS = 1000
_READ_SECONDS = 30
# The operators of the simple query syntax. A hyphen is one only at the start of a word.
_OPERATOR = re.compile(r'[\\+|"()*~]|(?<!\S)-')
_KEY = re.compile(r"[\w=-]{1,1024}", re.ASCII)


def _shifted(key: str, step: int) -> str | None:
    """Chunks' keys end in their number within the file. Some indexers pad it with zeros."""
    stem = key.rstrip("0123456789")
    if not (digits := key[len(stem) :]) or (number := int(digits) + step) < 0:
        return None
    return stem + str(number).zfill(len(digits) if digits.startswith("0") else 1)


class AiSearch:
    kind = "azure_ai_search"

    def __init__(
        self,
        settings: SearchSettings,
        identity: AppIdentity,
        access: SourceAccess,
        embedder: Embedder | None,
        connections: Connections | None = None,
    ) -> None:
        index = settings.search_rag_index_name or ""
        self._settings = settings
        self._access = access
        self._version = settings.search_api_version
        self._embedder = embedder
        self._has_pages: bool | None = None
        self._path = f"/indexes/{quote(index, safe='')}/docs/search"
        client = partial(RestClient, settings.search_service_query_endpoint or "")
        self._service = SearchService(
            _SEARCH, client, identity, settings.search_api_key, _READ_SECONDS, connections
        )

    async def search(self, request: SearchRequest) -> list[Source]:
        report = request.report
        report.kind = "azure_ai_search_multimodal" if request.with_figures else self.kind
        if request.lists_uploads:
            return await self._uploads(request)
        sources = [self.source(hit) for hit in await self.hits(request)]
        report.empty_hits = {rank: s for rank, s in enumerate(sources) if not s.content.strip()}
        return [source for source in sources if source.content.strip()]

    async def hits(self, request: SearchRequest, *more_fields: str) -> list[Json]:
        """The matches as the index gives them."""
        if not request.text.strip():  # Search would match everything, and it cannot be embedded.
            return []
        user_token = await self._access.search_token(request.credentials)
        query = await self._query(request)
        query["select"] = ",".join([query["select"], *more_fields])
        return await self._with_pages(query, user_token)

    def key_of(self, source: Source) -> str:
        return source.passage_id

    async def around(
        self, key: str, user: User | None, credentials: UserCredentials
    ) -> Neighbourhood | None:
        if not _KEY.fullmatch(key):
            return None
        keys = _shifted(key, -1), key, _shifted(key, 1)
        named = " or ".join(f"id eq {odata_literal(each)}" for each in keys if each)
        query = {"search": "*", "top": 3, "select": _FIELDS}
        hits = await self._with_pages(
            query | {"filter": f"({named}) and {SHARED_CORPUS}"},
            await self._access.search_token(credentials),
        )
        found = {hit.get("id"): self.source(hit) for hit in hits}
        if not (passage := found.get(key)):
            return None
        # In an index that numbers its chunks throughout, the next may be another file's.
        beside = {name: each for name, each in found.items() if each.link == passage.link}
        return Neighbourhood(beside.get(keys[0]), passage, beside.get(keys[2]))

    async def _with_pages(self, query: Json, user_token: str | None) -> list[Json]:
        if self._has_pages is not False:
            paged = query | {"select": f"{query['select']},page"}
            try:
                hits = await _RETRIES.run(lambda: self._post(paged, user_token))
            except UpstreamError as error:
                # An index need not have the field, and the role that searches cannot look.
                if error.status != 400 or self._has_pages:
                    raise
            else:
                self._has_pages = True
                return hits
        hits = await _RETRIES.run(lambda: self._post(query, user_token))
        self._has_pages = bool(self._has_pages)
        return hits

    async def aclose(self) -> None:
        await self._service.aclose()

    async def _uploads(self, request: SearchRequest) -> list[Source]:
        """`chunk_id` is not sortable in GPT-RAG's index, so they are put in order here."""
        if not (conversation := request.conversation_id) or conversation == NO_CONVERSATION:
            return []
        user_token = await self._access.search_token(request.credentials)
        query = {"select": _UPLOAD_FIELDS, "filter": uploads_filter(conversation, request.user)}
        hits: dict[str, Json] = {}
        for skip in range(0, request.top, _MOST_HITS):
            paged = query | {"search": "*", "top": _MOST_HITS, "skip": skip}
            try:
                batch = await _RETRIES.run(partial(self._post, paged, user_token))
            except UpstreamError as error:
                if error.status not in (400, 404):
                    raise
                logger.info("The index cannot list uploads. It needs %s.", _UPLOAD_FIELDS)
                return []
            hits |= {hit["id"]: hit for hit in batch if hit.get("conversationId") == conversation}
            if len(batch) < _MOST_HITS:
                break
        in_order = sorted(hits.values(), key=lambda hit: hit.get("chunk_id") or 0)
        sources = (replace(self.source(hit), score=None, is_upload=True) for hit in in_order)
        return sorted((each for each in sources if each.content.strip()), key=lambda s: s.title)

    async def _query(self, request: SearchRequest) -> Json:
        settings = self._settings
        fields = _FIELDS + (",relatedImages,imageCaptions" if request.with_figures else "")
        fields += ",custom_metadata" if settings.search_include_metadata_in_context else ""
        query: Json = {
            "top": request.top,
            "select": fields,
            "filter": conversation_filter(request.conversation_id, request.user, request.scope),
        }
        if vector := await self._vector(request.text):
            request.report.by_meaning = True
            query["vectorQueries"] = [
                vector_query(vector, field, request.top)
                for field in ["contentVector"] + ["captionVector"] * request.with_figures
            ]
        if not vector or settings.search_approach != "vector":
            query["search"] = _OPERATOR.sub(r"\\\g<0>", request.text)
        if configuration := settings.search_semantic_search_config:
            query["semanticConfiguration"] = configuration
            # The ranker needs words to go by, and a vector query has none of its own.
            query |= (
                {"queryType": "semantic"} if "search" in query else {"semanticQuery": request.text}
            )
        return query

    async def _vector(self, text: str) -> list[float] | None:
        if not self._embedder or self._settings.search_approach == "term":
            return None
        try:
            return await self._embedder.embed(text)
        except UpstreamError as error:
            logger.warning("Searching by keyword alone, as the query has no embedding. %s", error)
            return None

    async def _post(self, query: Json, user_token: str | None) -> list[Json]:
        version = index_api_version(self._version, user_token)
        # A 206 means only that semantic ranking was left out.
        _, reply = await self._service.post(self._path, version, query, user_token)
        hits = reply.get("value")
        if not isinstance(hits, list):
            raise _SEARCH.malformed()
        if version != trimming_version(version) and any(file_key(hit.get("id")) for hit in hits):
            # A file of ours may have readers, and this version is not said to hide it from others.
            self._version = trimming_version(version)
            return await self._post(query, user_token)
        return hits

    def source(self, hit: Json) -> Source:
        settings, location = self._settings, hit.get("filepath") or hit.get("url")
        metadata = (
            hit.get("custom_metadata") if settings.search_include_metadata_in_context else None
        )
        block = metadata_block(
            metadata, settings.search_metadata_allowed_keys, settings.search_metadata_max_chars
        )
        names = (hit.get("title"), hit.get("filepath"), hit.get("id"), "Document")
        # GPT-RAG writes 0 for none. In the link, a page would stop its UI from signing it.
        page = number if isinstance(number := hit.get("page"), int) and number > 0 else None
        return Source(
            title=encodable(next(name for name in names if name and name.strip())),
            link=link_to(location) if location else None,
            content=encodable(hit.get("content") or ""),
            score=hit.get("@search.rerankerScore") or hit.get("@search.score"),
            kind="searchIndex",
            metadata=encodable(block),
            image_urls=tuple(hit.get("relatedImages") or ()),
            image_captions=encodable(hit.get("imageCaptions") or ""),
            page=page,
            passage_id=encodable(hit.get("id") or ""),
            file_key=file_key(hit.get("id")),
            is_upload=(hit.get("id") or "").startswith(UPLOAD_KEYS),
            grade=hit.get("@search.rerankerScore"),
        )
