"""The backend that is searched: the embedded index, Azure AI Search or a knowledge base."""

from __future__ import annotations

import logging
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from shared.erasure.closures import WithoutClosedUploads
from shared.errors import ConfigurationError, ScopeError
from shared.retrieval.foundry_iq.protection import filters_uploads
from shared.retrieval.lookups import Lookups, NoLookups
from shared.settings import Settings
from shared.settings.strategies import searches_documents
from shared.wiring.access import AccessWiring
from shared.wiring.base import Process
from shared.wiring.models import ModelWiring
from shared.wiring.records import RecordWiring

if TYPE_CHECKING:
    from contracts.scope import Scope
    from contracts.trace import TracedSource
    from shared.documents.reader import DocumentReader
    from shared.identity.caller import User, UserCredentials
    from shared.retrieval.ai_search import AiSearch
    from shared.retrieval.direct import DirectSearch
    from shared.retrieval.embedded.index import EmbeddedIndex
    from shared.retrieval.index_lookups import IndexLookups
    from shared.retrieval.neighbours import Passages
    from shared.retrieval.port import Retriever

logger = logging.getLogger(__name__)


class RetrievalWiring(AccessWiring, ModelWiring, RecordWiring):
    def __init__(self, settings: Settings, process: Process) -> None:
        super().__init__(settings, process)
        if settings.search.retrieval_backend not in ("ai_search", "foundry_iq"):
            logger.warning(
                "RETRIEVAL_BACKEND is neither ai_search nor foundry_iq: using ai_search."
            )

    async def retriever(self) -> Retriever | None:
        retriever = await self._retriever()
        return retriever and WithoutClosedUploads(retriever, self.closures)

    async def _retriever(self) -> Retriever | None:
        backend = self.backends.retrieval
        if backend == "embedded":
            return await self.embedded_index()
        if backend == "ai_search":
            return await self._ai_search()
        has_uploads = backend == "foundry_iq" and filters_uploads(self.settings.foundry)
        uploads = (
            await self._ai_search() if self.backends.has_search_index and has_uploads else None
        )

        def build() -> Retriever | None:
            if backend == "foundry_iq":
                from shared.retrieval.foundry_iq.retriever import FoundryIq

                return FoundryIq(
                    self.settings,
                    self.identity,
                    self.source_access,
                    self.key_vaults,
                    uploads=uploads,
                )
            logger.warning(
                "Answering without documents. To search, set SEARCH_SERVICE_QUERY_ENDPOINT "
                "and SEARCH_RAG_INDEX_NAME."
            )
            return None

        return await self._clients.once("retriever", build)

    async def passages(self) -> Passages | None:
        """Reads passages by id. `None` for a knowledge base: its filters would be bypassed."""
        if index := await self.embedded_index():
            return index.passages
        return await self._ai_search() if self.backends.retrieval == "ai_search" else None

    async def direct_search(self) -> DirectSearch:
        def build() -> DirectSearch:
            from shared.retrieval.direct import DirectSearch

            return DirectSearch(
                self.settings, self._token_validator, self.embedded_index, self._ai_search
            )

        return await self._clients.once("direct search", build)

    async def _ai_search(self) -> AiSearch:
        self.require_index()
        search, embedder = self.settings.search, await self.embedder()
        connections = await self._model_connections()

        def build() -> AiSearch:
            from shared.retrieval.ai_search import AiSearch

            return AiSearch(search, self.identity, self.source_access, embedder, connections)

        return await self._clients.once("ai search", build)

    def require_index(self) -> None:
        if not self.backends.has_search_index:
            raise ConfigurationError("Set SEARCH_SERVICE_QUERY_ENDPOINT and SEARCH_RAG_INDEX_NAME.")

    async def embedded_index(self) -> EmbeddedIndex | None:
        docs_dir = self.settings.app.ragfn_docs_dir
        if not docs_dir or self.backends.retrieval != "embedded":
            return None
        models, reader = await self.local_models(), await self.document_reader()

        def build() -> EmbeddedIndex:
            from shared.retrieval.embedded.index import EmbeddedIndex

            data_dir = self._storage.data_dir("SEARCH_SERVICE_QUERY_ENDPOINT")
            return EmbeddedIndex(
                docs_dir,
                data_dir,
                models,
                self._process.progress,
                reader=reader,
                jobs=self.settings.jobs,
                server=self._server_embedder(),
            )

        return await self._process.clients.once("embedded index", build)

    async def document_reader(self) -> DocumentReader:
        settings = self.settings.reading

        def build() -> DocumentReader:
            from shared.documents.choice import reader_for

            return reader_for(settings, self.identity)

        # The embedded index holds one, so it must outlast a change of other settings.
        return await self._process.clients.once(f"document reader {hash(settings)}", build)

    async def index_gap(self) -> str | None:
        index = await self.embedded_index()
        return await index.gap() if index else None

    async def check_scope(self, scope: Scope | None, credentials: UserCredentials) -> None:
        """Call it before a turn's stream begins, while an error can still be the response."""
        if not scope:
            return
        name = self.settings.model.agent_strategy
        if not searches_documents(self.settings):
            raise ScopeError(f"the strategy {name} does not search the documents here.")
        await (await self.lookups()).check_scope(scope, credentials)

    async def lookups(self) -> Lookups:
        """Looks up folders and readers in the backend that answers come from."""
        index = await self.index_lookups()
        if self.backends.retrieval != "foundry_iq":
            return index

        def build() -> Lookups:
            from shared.retrieval.foundry_iq.lookups import KnowledgeBaseLookups

            return KnowledgeBaseLookups(self.settings.foundry, index)

        return await self._clients.once("knowledge base lookups", build)

    async def index_lookups(self) -> Lookups:
        if index := await self.embedded_index():
            return index.lookups
        return await self._search_lookups() or NoLookups()

    async def _search_lookups(self) -> IndexLookups | None:
        if not self.backends.has_search_index:
            return None
        search = self.settings.search

        def build() -> IndexLookups:
            from shared.ingestion.layouts import key_of_copy
            from shared.retrieval.index_lookups import IndexLookups

            key_of_link = partial(key_of_copy, self.settings.ingestion.ragfn_documents_container)
            return IndexLookups(search, self.identity, self.source_access, key_of_link)

        return await self._clients.once("lookups", build)

    async def withdrawn(
        self, sources: Collection[TracedSource], user: User | None, credentials: UserCredentials
    ) -> set[str]:
        """As `Lookups.withdrawn`. With no sources, it opens no backend."""
        if not sources:
            return set()
        return await (await self.lookups()).withdrawn(sources, user, credentials)
