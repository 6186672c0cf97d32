"""Questions about the files of the index on Azure AI Search, asked as the caller."""

import logging
import time
from collections.abc import Callable, Collection
from functools import partial
from urllib.parse import quote

from contracts.scope import Scope
from contracts.trace import TracedSource
from shared.errors import ScopeError, SourceAccessError, UpstreamError
from shared.identity.app_identity import AppIdentity
from shared.identity.caller import User, UserCredentials
from shared.identity.source_access import SourceAccess
from shared.retrieval.filters import SHARED_CORPUS, file_key, keys_under
from shared.retrieval.search_service import INDEX, Json, RestClient, SearchService, trimming_version
from shared.retry import RetryPolicy
from shared.settings.sections import SearchSettings

logger = logging.getLogger(__name__)

_RETRIES = RetryPolicy(retries=2, window_seconds=3)
_PAGE = 1000
_FILES_IN_A_FILTER = 50
_MAX_FOLDERS = 10_000
_TRUSTED_SECONDS = 300
_HAS_PATH = "(not (ragfn_path eq null) or ragfn_folders/any())"
_HAS_CATEGORY = "not (category eq null)"
_NO_CATEGORIES = "the index's documents have no category that can be filtered."
_NO_PATHS = (
    "the index does not say in which folder each file is. `ragfn index --update-schema` adds "
    "that to the files that ragfn indexes."
)


class IndexLookups:
    def __init__(
        self,
        settings: SearchSettings,
        identity: AppIdentity,
        access: SourceAccess,
        key_of_link: Callable[[str], str | None],
    ) -> None:
        """`key_of_link` is for the traces of 0.1.0, which have no `file_key`."""
        self._key_of_link = key_of_link
        index = settings.search_rag_index_name or ""
        self._version = trimming_version(settings.search_api_version)
        self._access = access
        self._usable_until = {_HAS_PATH: 0.0, _HAS_CATEGORY: 0.0}
        self._path = f"/indexes/{quote(index, safe='')}/docs/search"
        client = partial(RestClient, settings.search_service_query_endpoint or "")
        self._service = SearchService(
            INDEX, client, identity, settings.search_api_key, read_timeout=10
        )

    async def withdrawn(
        self, sources: Collection[TracedSource], user: User | None, credentials: UserCredentials
    ) -> set[str]:
        """Search shows a file that is hidden and one that has gone alike, so both count."""
        keyed = {
            (source.link, key)
            for source in sources
            if source.link and (key := source.file_key or self._key_of_link(source.link))
        }
        keys = {key for _, key in keyed}
        try:
            lost = await self._not_found(keys, credentials)
        except (UpstreamError, SourceAccessError) as error:
            if isinstance(error, UpstreamError) and error.status == 400:
                logger.warning("Earlier citations go unchecked: the index's id is not filterable.")
                return set()
            logger.warning("Earlier citations are held back, as they cannot be checked. %s", error)
            lost = keys
        return {link for link, key in keyed if key in lost}

    async def finds(self, key: str, credentials: UserCredentials) -> bool:
        """Whether this caller finds the file with that `file_key`. `False` if Search cannot say."""
        try:
            return bool(await self._hits(keys_under(key), 1, credentials))
        except UpstreamError as error:
            if error.status != 400:
                raise
            return False

    async def check_scope(self, scope: Scope, credentials: UserCredentials) -> None:
        try:
            if (scope.folders or scope.files) and not await self._is_usable(_HAS_PATH, credentials):
                raise ScopeError(_NO_PATHS)
            if scope.categories and not await self._is_usable(_HAS_CATEGORY, credentials):
                raise ScopeError(_NO_CATEGORIES)
        except (UpstreamError, SourceAccessError) as error:
            # The search carries the filter all the same, and reports its own failure.
            logger.warning("A scope could not be checked beforehand. %s", error)

    async def folders(self, user: User | None, credentials: UserCredentials) -> list[str]:
        facet = f"ragfn_folders,count:{_MAX_FOLDERS}"
        try:
            reply = await self._post(
                {"filter": SHARED_CORPUS, "top": 0, "facets": [facet]}, credentials
            )
            return sorted(each["value"] for each in reply["@search.facets"]["ragfn_folders"])
        except UpstreamError as error:
            if error.status != 400:
                raise
            return []  # The index has no such field.
        except (KeyError, TypeError):
            raise INDEX.malformed() from None

    async def aclose(self) -> None:
        await self._service.aclose()

    async def _is_usable(self, has_value: str, credentials: UserCredentials) -> bool:
        """The role that searches cannot read the schema, and a field may be there but empty."""
        if time.monotonic() < self._usable_until[has_value]:
            return True
        try:
            if await self._hits(f"{SHARED_CORPUS} and {has_value}", 1, credentials):
                self._usable_until[has_value] = time.monotonic() + _TRUSTED_SECONDS
                return True
        except UpstreamError as error:
            if error.status != 400:
                raise
            return False
        return not await self._hits(SHARED_CORPUS, 1, credentials)

    async def _not_found(self, keys: set[str], credentials: UserCredentials) -> set[str]:
        waiting, lost = sorted(keys), set[str]()
        while some := waiting[:_FILES_IN_A_FILTER]:
            within = " or ".join(f"({keys_under(key)})" for key in some)
            hits = await self._hits(within, _PAGE, credentials)
            found = {file_key(hit.get("id")) for hit in hits}.intersection(some)
            # A few long files may fill the page, and then the rest are asked for again.
            settled = found if found and len(hits) == _PAGE else set(some)
            lost.update(key for key in some if key in settled and key not in found)
            waiting = [key for key in waiting if key not in settled]
        return lost

    async def _hits(self, within: str, top: int, credentials: UserCredentials) -> list[Json]:
        reply = await self._post({"filter": within, "top": top}, credentials)
        if not isinstance(hits := reply.get("value"), list):
            raise INDEX.malformed()
        return hits

    async def _post(self, members: Json, credentials: UserCredentials) -> Json:
        token = await self._access.search_token(credentials)
        query = {"search": "*", "select": "id", **members}
        post = partial(self._service.post, self._path, self._version, query, token)
        return (await _RETRIES.run(post))[1]
