"""Where uploads lie in Azure AI Search and Blob Storage, and finding and removing them there."""

from __future__ import annotations

import asyncio
import base64
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from contracts.erasure import ExportedUpload
from shared.errors import ConfigurationError, UpstreamError
from shared.retrieval.filters import NO_CONVERSATION, SHARED_CORPUS, odata_literal
from shared.retrieval.filters import UPLOAD_KEYS as UPLOAD_KEYS
from shared.retry import RetryPolicy
from shared.text import digest

if TYPE_CHECKING:
    from shared.ingestion.chunks import Chunk
    from shared.ingestion.files import FileStore
    from shared.ingestion.search_index import SearchIndex, Written

PAUSES_UNTIL_SEARCHABLE = (0.1, 0.4, 0.5, 1, 1, 2, 0)
"""Search takes a moment to show a change."""

_OWNERS = "metadata_security_user_ids"
_ANONYMOUS = f"not {_OWNERS}/any()"
_PLACE = ("id", "url")
_IDS_IN_A_FILTER = 50
_RETRIES = RetryPolicy(retries=3, window_seconds=10)


def folder_of(owners: Sequence[str], conversation_id: str | None = None, identity: str = "") -> str:
    """Of a file's versions. With less given it is a prefix, which finds blobs without the index."""
    theirs = f"conversations/{digest(owners)}-"
    return theirs if conversation_id is None else f"{theirs}{digest(conversation_id)}-{identity}"


@dataclass(frozen=True)
class SearchUploads:
    """The chunks may be GPT-RAG's. Its files are in a container of its own, and stay."""

    index: SearchIndex
    files: FileStore | None
    container: str

    async def kept_for(
        self, user_id: str, conversation_ids: Sequence[str], *, with_content: bool
    ) -> list[ExportedUpload]:
        fields = ("conversationId", "title", *(["content"] if with_content else []))
        chunks = await self._of_user(user_id, *fields)
        ids = [each for each in conversation_ids if each != NO_CONVERSATION]
        for start in range(0, len(ids), _IDS_IN_A_FILTER):
            within = " or ".join(map(_within, ids[start : start + _IDS_IN_A_FILTER]))
            chunks += await self._find(f"({within}) and {_ANONYMOUS}", *fields)
        files: dict[tuple[object, ...], list[Chunk]] = defaultdict(list)
        for chunk in sorted(chunks, key=lambda chunk: (len(chunk["id"]), chunk["id"])):
            files[chunk["conversationId"], chunk["title"], chunk["url"]].append(chunk)
        return [await self._exported(each, with_content) for each in files.values()]

    async def remove_user(self, user_id: str) -> None:
        async def remove(chunks: list[Chunk]) -> None:
            others = {c["id"]: [o for o in c[_OWNERS] if o != user_id] for c in chunks}
            changes = [{"id": key, _OWNERS: owners} for key, owners in others.items() if owners]
            _require_done(await self.index.merge(changes, _RETRIES))
            await self._delete([chunk for chunk in chunks if not others[chunk["id"]]])

        await self._delete_blobs(self.container, folder_of([user_id]))
        await _until_none(lambda: self._of_user(user_id), remove)

    async def remove_conversation(self, conversation_id: str, owner: str | None) -> None:
        if conversation_id == NO_CONVERSATION:  # A caller may choose it. It marks the shared ones.
            return
        for owners in ([owner], []) if owner else ([],):
            await self._delete_blobs(self.container, folder_of(owners, conversation_id))
        whose = f"({_ANONYMOUS} or {_owned_by(owner)})" if owner else _ANONYMOUS
        scope = f"{_within(conversation_id)} and {whose}"
        await _until_none(lambda: self._find(scope), self._delete)

    async def file_names(self, conversation_id: str, owner: str | None) -> set[str]:
        return {_name(chunk) for chunk in await self._of_uploader(conversation_id, owner)}

    async def remove_file(self, conversation_id: str, owner: str | None, name: str) -> None:
        async def chunks() -> list[Chunk]:
            return [c for c in await self._of_uploader(conversation_id, owner) if _name(c) == name]

        await _until_none(chunks, self._delete)

    async def _of_uploader(self, conversation_id: str, owner: str | None) -> list[Chunk]:
        whose = _owned_by(owner) if owner else _ANONYMOUS
        return await self._find(f"{_within(conversation_id)} and {whose}", "title")

    async def _of_user(self, user_id: str, *fields: str) -> list[Chunk]:
        scope = f"{_owned_by(user_id)} and not {SHARED_CORPUS}"
        try:
            return await self._find(scope, _OWNERS, *fields)
        except UpstreamError as error:
            if error.status != 400:
                raise
        if await self._find(scope):
            raise ConfigurationError(
                f"Make the index's field {_OWNERS} retrievable, which needs no rebuild. Without "
                "it, an upload that others share cannot be told from one that they do not."
            )
        return []

    async def _find(self, scope: str, *fields: str) -> list[Chunk]:
        try:
            return await self.index.find(scope, (*_PLACE, *fields), _RETRIES)
        except UpstreamError as error:
            if error.status != 404:
                raise
            return []  # Nothing can be uploaded until `ragfn index` has made the index.

    async def _delete(self, chunks: list[Chunk]) -> None:
        """The blobs go first, since the chunks lead to them."""
        for container, folder in {folder for chunk in chunks for folder in self._folders(chunk)}:
            await self._delete_blobs(container, folder)
        _require_done(await self.index.delete([chunk["id"] for chunk in chunks], _RETRIES))

    async def _delete_blobs(self, container: str, prefix: str) -> None:
        if self.files:
            for name in await self.files.names(container, prefix):
                await self.files.delete(container, name)

    def _folders(self, chunk: Chunk) -> set[tuple[str, str]]:
        """Each as a container and a prefix. 0.1.0 named a folder by the file's identity alone."""
        if not chunk["id"].startswith(UPLOAD_KEYS) or not chunk["url"]:
            return set()
        if not (blob := self.files and self.files.locate(chunk["url"])):
            raise ConfigurationError(
                "An upload's file is in another account than the one in STORAGE_ACCOUNT_NAME."
            )
        container, name = blob
        identity = chunk["id"].removeprefix(UPLOAD_KEYS).partition("-")[0]
        return {
            (container, f"conversations/{folder}/") for folder in (identity, name.split("/")[1])
        }

    async def _exported(self, chunks: list[Chunk], with_content: bool) -> ExportedUpload:
        first, versions = chunks[0], {}
        if with_content and self.files:
            for container, folder in sorted(self._folders(first)):
                for name in sorted(await self.files.names(container, folder)):
                    content = base64.b64encode(await self.files.download(container, name)).decode()
                    versions[self.files.url(container, name)] = content
        return ExportedUpload(
            conversation_id=first["conversationId"],
            name=_name(first),
            shared=len(first.get(_OWNERS) or ()) > 1,
            content_base64=versions.pop(first["url"], None),
            earlier_versions_base64=list(versions.values()),
            passages=[chunk["content"] for chunk in chunks if chunk.get("content")],
        )


async def _until_none(
    find: Callable[[], Awaitable[list[Chunk]]], remove: Callable[[list[Chunk]], Awaitable[None]]
) -> None:
    for pause in PAUSES_UNTIL_SEARCHABLE:
        if not (chunks := await find()):
            return
        await remove(chunks)
        await asyncio.sleep(pause)
    raise UpstreamError("The index still finds chunks that it removed. Try again.", transient=True)


def _require_done(written: Written) -> None:
    if set(written.refused.values()) - {404}:
        raise UpstreamError(
            f"The index did not remove {len(written.refused)} passage(s) "
            f"(status {written.statuses}). Try again."
        )


def _name(chunk: Chunk) -> str:
    return str(chunk["title"] or chunk["id"])


def _within(conversation_id: str) -> str:
    return f"conversationId eq {odata_literal(conversation_id)}"


def _owned_by(user_id: str) -> str:
    return f"{_OWNERS}/any(u: u eq {odata_literal(user_id)})"
