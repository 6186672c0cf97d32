"""Whether the search index holds anything that a caller may read."""

import hashlib
import logging
import time
from functools import partial
from urllib.parse import quote

from shared.errors import RagfnError
from shared.identity.app_identity import AppIdentity
from shared.identity.caller import UserCredentials
from shared.identity.source_access import SourceAccess
from shared.retrieval.search_service import INDEX, RestClient, SearchService, index_api_version
from shared.settings import Settings
from shared.settings.agents import checked_seconds

logger = logging.getLogger(__name__)

_PROBE = {"search": "*", "select": "id", "top": 1}


class EmptyIndexProbe:
    """A hit for anyone counts for everyone, as it only leads to a search. No hit is personal."""

    def __init__(self, settings: Settings, identity: AppIdentity, access: SourceAccess) -> None:
        search, lifetime = settings.search, settings.agents.search_empty_cache_ttl_seconds
        index = search.search_rag_index_name or ""
        self._lifetime = checked_seconds("SEARCH_EMPTY_CACHE_TTL_SECONDS", lifetime, least=0)
        self._version = search.search_api_version
        self._access = access
        self._path = f"/indexes/{quote(index, safe='')}/docs/search"
        client = partial(RestClient, search.search_service_query_endpoint or "")
        self._service = SearchService(
            INDEX, client, identity, search.search_api_key, read_timeout=5
        )
        self._filled_until = 0.0
        self._empty_until: dict[bytes, float] = {}

    async def is_empty(self, credentials: UserCredentials) -> bool:
        """A probe that fails says no: the search, if there is one, then reports the fault."""
        try:
            return time.monotonic() >= self._filled_until and await self._probe(credentials)
        except RagfnError as error:
            logger.warning("The index is taken to hold documents, as the probe failed. %s", error)
            return False

    def note_hit(self) -> None:
        self._filled_until = time.monotonic() + self._lifetime
        self._empty_until.clear()

    async def aclose(self) -> None:
        await self._service.aclose()

    async def _probe(self, credentials: UserCredentials) -> bool:
        token = await self._access.search_token(credentials)
        reader, now = hashlib.sha256((token or "").encode()).digest(), time.monotonic()
        if now < self._empty_until.get(reader, 0):
            return True
        version = index_api_version(self._version, token)
        _, reply = await self._service.post(self._path, version, _PROBE, token)
        if reply.get("value") != []:
            self.note_hit()
            return False
        current = {other: until for other, until in self._empty_until.items() if now < until}
        self._empty_until = current | {reader: now + self._lifetime}
        return True
