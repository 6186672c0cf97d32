"""How each kind of source lies in Azure AI Search: its keys, its links and its copies."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from itertools import islice, product
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from contracts.limits import MAX_ID_CHARS
from shared.ingestion.chunks import KEY_PREFIX, Chunk
from shared.ingestion.search_uploads import UPLOAD_KEYS, folder_of
from shared.ingestion.writer import Document, Piece
from shared.retrieval.filters import SHARED_CORPUS, keys_under, odata_literal
from shared.text import digest

if TYPE_CHECKING:
    from shared.ingestion.files import FileStore

_NEXT = ".next/"
"""Hidden folders are never indexed, so no file's copy has this path."""
_SPELLINGS_TRIED = 1024
_NOBODYS_CONVERSATION = "ragfn-hidden".ljust(MAX_ID_CHARS + 1, "-")
"""Longer than any id that a caller may send."""
_OUTSIDE = ".."
"""Starts the path of a blob of another container. No blob with such a name is indexed."""


class Layout:
    """The base layout. It keeps no copies, since citations link to the source's own files."""

    scope = SHARED_CORPUS
    """A filter that matches all its chunks, and maybe others."""
    selects: Sequence[str] = ("filepath", "url")
    """The fields that `path_of` reads, and those of `link`."""

    @property
    def hidden(self) -> Chunk:
        """In place of `link`, while another indexer's chunks answer. No search finds these."""
        return {"filepath": None, "conversationId": _NOBODYS_CONVERSATION}

    @abstractmethod
    def prefix(self, path: str) -> str:
        """What the keys that we write for the file start with."""

    @abstractmethod
    def path_of(self, chunk: Chunk) -> str | None:
        """`None` if it is not of this source."""

    def narrowed(self, path: str, *, by_key: bool) -> str | None:
        """A filter for the file's chunks, and maybe a few others. `None` if there is none."""
        return f"{self.scope} and {keys_under(self.prefix(path))}" if by_key else None

    def link(self, path: str) -> Chunk:
        """The fields that link each passage of a fully indexed file to that file."""
        return {"filepath": path}

    def fields(self, path: str) -> Chunk:
        return {}

    async def stage(self, document: Document, *, is_cited: bool) -> Chunk:
        """Before any chunk is written. Gives their link. `is_cited`: there are older chunks."""
        return self.link(document.file.path)

    async def publish(self, document: Document) -> None:
        """Once the older chunks have gone, if `stage` gave another link than `link`."""

    def copy_of(self, path: str) -> list[str]:
        """The names that `copies` gives for a file that is fully indexed."""
        return []

    async def copies(self, path: str) -> list[str]:
        return []

    async def all_copies(self) -> AsyncIterator[Piece]:
        for piece in list[Piece]():
            yield piece

    async def remove_copy(self, name: str) -> None:
        pass


class BlobLayout(Layout):
    """Our chunks of a blob are marked as GPT-RAG marks its own, so each replaces the other's."""

    scope = f"source eq 'blob' and ({SHARED_CORPUS} or conversationId eq '{_NOBODYS_CONVERSATION}')"
    selects = ("parent_id", "filepath")

    def __init__(self, container: str, prefix: str = "") -> None:
        self._parent = f"/{container}/"
        self._prefix = prefix

    def prefix(self, path: str) -> str:
        return f"{KEY_PREFIX}c-{digest(self._parent, path)}-"

    def path_of(self, chunk: Chunk) -> str | None:
        parent: str = chunk["parent_id"] or ""
        path = parent.removeprefix(self._parent)
        # What we wrote for an earlier container or prefix must go: nothing follows its readers.
        if path == parent:
            return _OUTSIDE + parent if chunk["id"].startswith(f"{KEY_PREFIX}c-") else None
        is_ours = path.startswith(self._prefix) or chunk["id"].startswith(self.prefix(path))
        return path if is_ours else None

    def narrowed(self, path: str, *, by_key: bool) -> str:
        is_outside = path.startswith(f"{_OUTSIDE}/")
        parent = path.removeprefix(_OUTSIDE) if is_outside else self._parent + path
        return f"parent_id eq {odata_literal(parent)} and {self.scope}"

    def fields(self, path: str) -> Chunk:
        parent, name = self._parent + path, PurePosixPath(path).name
        where = {"metadata_storage_path": parent, "metadata_storage_name": name}
        return {"parent_id": parent, "source": "blob", **where}


class FolderLayout(Layout):
    """Keys start `ragfn1-<folder>-<file>-`: hashes of the folder's name and of the file's path.

    A file's copy keeps its address, so that the links in earlier answers still open. While two
    versions are in the index, the new chunks cite a second copy, so each cites what it quotes.
    """

    def __init__(self, name: str, files: FileStore | None, container: str) -> None:
        self.keys = f"{KEY_PREFIX}-{digest(name)}-"
        self._blobs = f"{digest(name)}/"
        self._files = files
        self._container = container

    def prefix(self, path: str) -> str:
        return f"{self.keys}{digest(path)}-"

    def path_of(self, chunk: Chunk) -> str | None:
        if not chunk["id"].startswith(self.keys):
            return None
        blob = unquote(chunk["url"] or "").partition(f"/{self._blobs}")[2]
        pieces = (chunk["filepath"] or _without_stage(blob)).split("%5C")
        # A backslash is stored as %5C, which a name may hold too. The key says which it was.
        for marks in islice(product(("\\", "%5C"), repeat=len(pieces) - 1), _SPELLINGS_TRIED):
            path = "".join(map(str.__add__, pieces, (*marks, "")))
            if chunk["id"].startswith(self.prefix(path)):
                return path
        return None

    def link(self, path: str) -> Chunk:
        return self._link(self._blob(path)) if self._files else {"filepath": path, "url": None}

    async def stage(self, document: Document, *, is_cited: bool) -> Chunk:
        path = document.file.path
        if not self._files:
            return self.link(path)
        stage = f"{_NEXT}{digest(path)}/{document.version.digest[:24]}/" if is_cited else ""
        await self._files.save(self._container, self._blob(stage + path), document.in_memory)
        return self._link(self._blob(stage + path))

    async def publish(self, document: Document) -> None:
        await self.stage(document, is_cited=False)

    def copy_of(self, path: str) -> list[str]:
        return [self._blob(path)] if self._files else []

    async def copies(self, path: str) -> list[str]:
        if not self._files:
            return []
        own = await self._files.names(self._container, self._blob(path))
        staged = await self._files.names(self._container, self._blob(f"{_NEXT}{digest(path)}/"))
        return sorted(own & {self._blob(path)} | staged)

    async def all_copies(self) -> AsyncIterator[Piece]:
        if self._files:
            async for name in self._files.each_name(self._container, self._blobs):
                path = _without_stage(name.removeprefix(self._blobs))
                if "%5C" not in path:  # Its file's chunks lead to such a copy.
                    yield Piece(path, name)

    async def remove_copy(self, name: str) -> None:
        if self._files:
            await self._files.delete(self._container, name)

    def _blob(self, path: str) -> str:
        """Blob Storage would turn a backslash into a slash, and list the copy by another name."""
        return self._blobs + path.replace("\\", "%5C")

    def _link(self, blob: str) -> Chunk:
        return {"filepath": None, "url": self._files and self._files.url(self._container, blob)}


class UploadLayout(Layout):
    """One upload. Each version has its own blob, so that an answer opens what it cited."""

    def __init__(
        self,
        conversation_id: str,
        owners: Sequence[str],
        document: Document,
        files: FileStore | None,
        container: str,
    ) -> None:
        self.scope = f"conversationId eq {odata_literal(conversation_id)}"
        self._conversation_id = conversation_id
        self._name = document.file.path
        # The owners are part of it, so that nobody can replace a file of someone else's.
        self._identity = digest(conversation_id, owners, self._name)
        folder = folder_of(owners, conversation_id, self._identity)
        self.blob = f"{folder}/{document.version.digest[:24]}/{self._name}"
        self._files = files
        self._container = container

    def prefix(self, path: str) -> str:
        return f"{UPLOAD_KEYS}{self._identity}-"

    def path_of(self, chunk: Chunk) -> str | None:
        return self._name if chunk["id"].startswith(self.prefix(self._name)) else None

    def narrowed(self, path: str, *, by_key: bool) -> str:
        return self.scope

    def link(self, path: str) -> Chunk:
        if self._files:
            return {"url": self._files.url(self._container, self.blob)}
        return {"filepath": self.blob}

    def fields(self, path: str) -> Chunk:
        return {"conversationId": self._conversation_id}

    async def stage(self, document: Document, *, is_cited: bool) -> Chunk:
        if self._files:
            await self._files.save(self._container, self.blob, document.in_memory)
        return self.link(self._name)

    async def remove_copy(self, name: str) -> None:
        if self._files:
            await self._files.delete(self._container, name)


def key_of_copy(container: str, link: str) -> str | None:
    """What the keys of a folder's file start with, if the link is to its copy."""
    copy = re.search(rf"/{re.escape(container)}/([0-9a-f]{{24}})/([^?#]+)", link)
    return copy and f"{KEY_PREFIX}-{copy[1]}-{digest(_without_stage(unquote(copy[2])))}-"


def _without_stage(blob: str) -> str:
    return re.sub(rf"^{re.escape(_NEXT)}\w+/\w+/", "", blob)
