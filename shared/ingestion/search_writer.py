"""Writes any source's passages to Azure AI Search.

The keys say all that is needed to resume, from any machine. After its layout's prefix, a key is
`<version>-<count>-<number>`: a hash of all that went into the chunks, how many those are, and
which one this is. While OCR is still to read some pictures, the version ends in `_<hash of text>`.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from shared.documents.ocr.port import Ocr
from shared.errors import UpstreamError
from shared.ingestion import schema
from shared.ingestion.chunks import Chunk, as_chunks, with_vectors
from shared.ingestion.layouts import Layout
from shared.ingestion.readers import Readers
from shared.ingestion.source import SourceFile, folders_of
from shared.ingestion.writer import Document, Held, Piece, Version, checksum
from shared.retry import RetryPolicy
from shared.text import digest

if TYPE_CHECKING:
    from shared.ingestion.files import FileStore
    from shared.ingestion.search_index import SearchIndex, Written
    from shared.models.openai_embeddings import OpenAIEmbedder
    from shared.retrieval.search_service import Json

RETRIES = RetryPolicy(retries=8, window_seconds=300)
USERS, GROUPS = "metadata_security_user_ids", "metadata_security_group_ids"

_PATH = "ragfn_path"
_CHUNKS_AT_ONCE = 256
"""What an interruption can cost. With their vectors, about one full request to Search."""
_NO_TRIMMING = (
    "it is for some readers only, and the index does not trim by permission: turn on its "
    "permissionFilterOption, or name a new index in SEARCH_RAG_INDEX_NAME"
)


@dataclass(frozen=True)
class Target:
    index: SearchIndex
    fields: set[str]
    """The index's fields that may be written."""
    has_sortable_key: bool
    embedder: OpenAIEmbedder | None
    files: FileStore | None = None
    container: str = ""
    """The container that holds the copies of a folder's files."""
    trims_by_permission: bool = False
    hidden_fields: frozenset[str] = frozenset({USERS, GROUPS})
    """The fields that the index may not return."""

    @classmethod
    def of(
        cls, index: SearchIndex, found: Json, wanted: schema.Wanted, embedder: OpenAIEmbedder | None
    ) -> Target:
        """From the index's definition. Raises if that does not fit what is `wanted`."""
        return cls(
            index,
            schema.writable_fields(found, wanted),
            schema.has_sortable_key(found),
            embedder,
            trims_by_permission=schema.trims_by_permission(found),
            hidden_fields=schema.hidden_fields(found),
        )


class ChunksRefusedError(UpstreamError):
    def __init__(self, action: str, written: Written) -> None:
        super().__init__(
            f"The index did not {action} {len(written.refused)} passage(s) of the file "
            f"(status {written.statuses}).",
            status=207,
        )
        self.refused = written.refused


class SearchWriter:
    keeps_unreadable = True

    def __init__(self, target: Target, layout: Layout, retries: RetryPolicy = RETRIES) -> None:
        self._target = target
        self._index = target.index
        self._layout = layout
        self._retries = retries
        labels = {_PATH, USERS, GROUPS} & target.fields - target.hidden_fields
        self._selects = ["id", *layout.selects, *sorted(labels)]
        self._model = target.embedder and target.embedder.settings.embedding_deployment_name
        self._listed: dict[str, list[Chunk]] | None = None
        self._unlisted: set[str] = set()
        self.written = self.removed = 0
        """How many passages this writer has written and removed."""
        self.refused: dict[str, int] = {}
        """Paths, with the status that a chunk of theirs got."""

    @property
    def way(self) -> str:
        return digest(self._model, self._selects, self._layout.link(""))

    def refusal(self, readers: Readers) -> str | None:
        return None if readers.is_everyone or self._target.trims_by_permission else _NO_TRIMMING

    def remembering(self, path: str, ocr: Ocr) -> Ocr:
        return ocr

    async def inventory(self) -> AsyncIterator[Piece]:
        async for path, chunk in self._each(self._layout.scope):
            yield Piece(path, self._name(chunk))
        async for piece in self._layout.all_copies():
            yield piece

    async def held(self, file: SourceFile, version: Version) -> Held | None:
        path = file.path
        chunks, copies = await self._chunks(path), await self._layout.copies(path)
        if not (chunks or copies):
            return None
        held = self._held(chunks, copies)
        stem, *others = {chunk["id"].rpartition("-")[0] for chunk in chunks} or {""}
        is_whole = not others and stem.endswith(f"-{len(chunks)}")
        is_placed = copies == self._layout.copy_of(path) and all(
            self._has(chunk, self._labels(path)) for chunk in chunks
        )
        if not (is_whole and is_placed and stem.startswith(start := self._stem(path, version))):
            return held
        awaits_ocr = stem.startswith(f"{start}_")
        return replace(held, state="current", awaits_ocr=awaits_ocr, has_ocr_text=awaits_ocr)

    async def replace(self, document: Document) -> Held:
        path, reading, layout = document.file.path, document.reading, self._layout
        done = Held("current", 0, 0, reading.notes, reading.awaits_ocr)
        if not reading.passages:
            await self.remove(path)
            return done
        stored = {chunk["id"]: chunk for chunk in await self._chunks(path)}
        self._unlisted.add(path)
        chunks = self.chunks_of(document)
        stale = stored.keys() - {chunk["id"] for chunk in chunks}
        takes_over = any(not key.startswith(layout.prefix(path)) for key in stale)
        link = layout.hidden if takes_over else await layout.stage(document, is_cited=bool(stale))
        try:
            await self._upload([chunk | link for chunk in chunks if chunk["id"] not in stored])
        except UpstreamError as error:
            if isinstance(error, ChunksRefusedError):
                self.refused[path] = max(error.refused.values())
            if takes_over:  # Its chunks stay, so ours do not.
                await self._index.delete([chunk["id"] for chunk in chunks], self._retries)
            raise
        is_staged = link != layout.link(path)
        changes = (
            {name: value for name, value in chunk.items() if name != "content"}
            for chunk in chunks
            if is_staged or (chunk["id"] in stored and not self._has(stored[chunk["id"]], chunk))
        )
        if takes_over:  # Ours show as the other indexer's go, so that no search finds both.
            await self._merge(changes, deleting=stale)
        else:
            await self.delete(stale)
            if is_staged:
                await layout.publish(document)
            await self._merge(changes)
        if stored:
            for name in set(await layout.copies(path)) - set(layout.copy_of(path)):
                await layout.remove_copy(name)
        held = self._held(chunks, layout.copy_of(path))
        return replace(done, passages=held.passages, checksum=held.checksum, readers=held.readers)

    async def set_readers(self, path: str, readers: Readers, held: Held) -> Held:
        ids, chunks = _ids(readers), await self._chunks(path)
        self._unlisted.add(path)
        await self._merge({"id": chunk["id"], **ids} for chunk in chunks)
        chunks = [chunk | ids for chunk in chunks]
        if self._listed is not None:  # Else replacing the file would list the whole index again.
            self._listed[path] = chunks
            self._unlisted.discard(path)
        now = self._held(chunks, await self._layout.copies(path))
        return replace(held, checksum=now.checksum, readers=now.readers)

    async def set_fields(self, file: SourceFile) -> None:
        if file.fields:
            await self._merge({**file.fields, "id": c["id"]} for c in await self._chunks(file.path))

    async def remove(self, path: str) -> None:
        await self.delete([chunk["id"] for chunk in await self._chunks(path)])
        self._unlisted.add(path)
        for name in await self._layout.copies(path):
            await self._layout.remove_copy(name)

    async def delete(self, keys: Iterable[str]) -> None:
        removed = await self._index.delete(keys, self._retries)
        self.removed += removed.confirmed
        if removed.refused:
            raise ChunksRefusedError("remove", removed)

    def chunks_of(self, document: Document) -> list[Chunk]:
        """The file's passages as documents of the index, without their vectors."""
        file, reading = document.file, document.reading
        stem = self._stem(file.path, document.version)
        if reading.awaits_ocr:
            stem += f"_{digest(*(passage.text for passage in reading.passages))}"
        fields = {**file.fields, **self._layout.fields(file.path), **self._labels(file.path)}
        fields |= _ids(file.readers) | {"ragfn_folders": folders_of(file.path)}
        chunks = as_chunks(f"{stem}-{len(reading.passages)}", file.path, reading.passages)
        return [
            chunk | fields | {"ragfn_headings": list(passage.headings)}
            for chunk, passage in zip(chunks, reading.passages, strict=True)
        ]

    def _stem(self, path: str, version: Version) -> str:
        return self._layout.prefix(path) + digest(version.digest, version.way, self._model)

    def _labels(self, path: str) -> Chunk:
        return self._layout.link(path) | {_PATH: path}

    def _has(self, stored: Chunk, wanted: Chunk) -> bool:
        """As far as can be seen."""
        return self._name(stored) == self._name(stored | wanted)

    def _name(self, chunk: Chunk) -> str:
        return json.dumps([chunk.get(name) or None for name in self._selects])

    def _held(self, chunks: Sequence[Chunk], copies: Collection[str]) -> Held:
        listed = [name for name in copies if "%5C" not in name]  # As `all_copies` gives them.
        sees_readers = {USERS, GROUPS} <= set(self._selects)
        readers = {_readers(chunk, self._target) for chunk in chunks} if sees_readers else set()
        return Held(
            "other",
            len(chunks),
            checksum([*map(self._name, chunks), *listed]),
            readers=readers.pop() if len(readers) == 1 else None,
        )

    async def _each(self, scope: str) -> AsyncIterator[tuple[str, Chunk]]:
        sortable = self._target.has_sortable_key
        async for chunk in self._index.each(scope, self._selects, self._retries, sortable=sortable):
            if path := self._layout.path_of(chunk):
                yield path, chunk

    async def _chunks(self, path: str) -> list[Chunk]:
        if scope := self._layout.narrowed(path, by_key=self._target.has_sortable_key):
            return [chunk async for own, chunk in self._each(scope) if own == path]
        # No filter finds one file in this index, so one listing serves until a file is written.
        if self._listed is None or path in self._unlisted:
            listed = defaultdict(list)
            self._unlisted.discard(path)
            async for own, chunk in self._each(self._layout.scope):
                listed[own].append(chunk)
            self._listed = listed if self._listed is None else self._listed
            self._listed[path] = listed[path]
        return self._listed[path]

    async def _upload(self, chunks: Sequence[Chunk]) -> None:
        for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
            some = chunks[start : start + _CHUNKS_AT_ONCE]
            some = await with_vectors(some, self._target.embedder, self._retries)
            written = await self._index.upload(map(self._fitted, some), self._retries)
            self.written += written.confirmed
            if written.refused:
                raise ChunksRefusedError("take", written)

    async def _merge(self, changes: Iterable[Chunk], deleting: Collection[str] = ()) -> None:
        written = await self._index.merge(map(self._fitted, changes), self._retries, deleting)
        if set(written.refused.values()) - {404}:
            raise ChunksRefusedError("change", written)

    def _fitted(self, chunk: Chunk) -> Chunk:
        return {name: value for name, value in chunk.items() if name in self._target.fields}


def _ids(readers: Readers) -> Chunk:
    """`all` is a group, since the uploads filter takes anything in the user ids for an uploader."""
    groups = ["all"] if readers.is_everyone else sorted(readers.groups)
    return {USERS: sorted(readers.users), GROUPS: groups}


def _readers(chunk: Chunk, target: Target) -> Readers:
    users, groups = frozenset(chunk.get(USERS) or ()), frozenset(chunk.get(GROUPS) or ())
    if "all" in groups or not (users or groups or target.trims_by_permission):
        return Readers.everyone()
    return Readers(False, users, groups)
