"""The three Azure AI Search indexes that describe datasources."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from urllib.parse import quote

from shared.errors import ConfigurationError, Upstream
from shared.identity.app_identity import AppIdentity
from shared.retrieval.filters import odata_literal
from shared.retrieval.search_service import ACCESS, Json, RestClient, SearchService, vector_query
from shared.retry import BRIEFLY
from shared.settings import Settings

Index = Literal["tables", "queries", "measures"]

_SEARCH = Upstream(
    "Azure AI Search",
    ACCESS,
    "SEARCH_TABLES_INDEX_NAME, SEARCH_QUERIES_INDEX_NAME, SEARCH_MEASURES_INDEX_NAME, and that "
    "the indexes have what SEARCH_APPROACH and SEARCH_USE_SEMANTIC need",
)
_MOST_HITS = 1000


@dataclass(frozen=True)
class Question:
    text: str
    vector: list[float] | None = field(default=None, repr=False)


class Indexes:
    def __init__(self, settings: Settings, identity: AppIdentity) -> None:
        search, own = settings.search, settings.nl2sql
        self._settings = settings
        self._names = {
            "tables": own.search_tables_index_name,
            "queries": own.search_queries_index_name,
            "measures": own.search_measures_index_name,
        }
        self._tops = {
            "tables": _count(own.search_tables_index_top_k, "SEARCH_TABLES_INDEX_TOP_K"),
            "queries": _count(own.search_queries_index_top_k, "SEARCH_QUERIES_INDEX_TOP_K"),
        }
        endpoint = search.search_service_query_endpoint or ""
        client = partial(RestClient, endpoint)
        self._service = SearchService(
            _SEARCH, client, identity, search.search_api_key, read_timeout=10
        )

    async def relevant(
        self, index: Index, fields: str, datasource: str | None, question: Question
    ) -> list[Json]:
        search, top = self._settings.search, self._tops[index]
        query: Json = {"top": top}
        if question.vector:
            query["vectorQueries"] = [vector_query(question.vector, "contentVector", top)]
        if not question.vector or search.search_approach != "vector":
            query["search"] = " ".join(re.sub(r'[\\+|"()*~-]', " ", question.text).split())
            if self._settings.nl2sql.search_use_semantic:
                configuration = search.search_semantic_search_config or "semantic-config"
                query |= {"queryType": "semantic", "semanticConfiguration": configuration}
        return await self._hits(index, fields, datasource, query)

    async def every(
        self, index: Index, fields: str, datasource: str, top: int = _MOST_HITS
    ) -> list[Json]:
        return await self._hits(index, fields, datasource, {"search": "*", "top": top})

    async def aclose(self) -> None:
        await self._service.aclose()

    async def _hits(
        self, index: Index, fields: str, datasource: str | None, query: Json
    ) -> list[Json]:
        path = f"/indexes/{quote(self._names[index], safe='')}/docs/search"
        version = self._settings.search.search_api_version
        query["select"] = fields
        if datasource is not None:
            query["filter"] = f"datasource eq {odata_literal(datasource)}"
        _, reply = await BRIEFLY.run(lambda: self._service.post(path, version, query, None))
        hits = reply.get("value")
        if not isinstance(hits, list):
            raise _SEARCH.malformed()
        return [{name: hit.get(name) for name in fields.split(",")} for hit in hits]


def _count(text: str, setting: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise ConfigurationError(f"{setting} must be a whole number, 1 or more.")
    return min(int(text), _MOST_HITS)
