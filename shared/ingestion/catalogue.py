"""What became of each file and each run. Times are seconds since the epoch."""

import hashlib
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Generic, Literal, Protocol, TypeVar

from shared.documents.content import Cause
from shared.ingestion.readers import Readers

T = TypeVar("T")

FileStatus = Literal["pending", "success", "partial", "skipped", "error", "blocked"]
"""
- pending: waiting, or being read. Any earlier passages still answer.
- success: all of it is searchable. Any `notes` name what was left out on purpose.
- partial: searchable, with `notes` on what was not read.
- skipped: left out for a reason that is no failure: its kind, no text in it, or its readers.
- error: it failed. `will_retry` says whether a later run tries it again unchanged.
- blocked: it failed too often, and waits until it changes or is unblocked.
"""
FileCause = Cause | Literal["readers", "refused", "shut"]
"""Beside the reader's: nobody may read it, the index would not take it, it cannot be opened."""
RunStatus = Literal["running", "finished", "failed"]
Result = Literal["indexed", "unchanged", "removed", "skipped", "failed", "blocked"]
"""What handling one file came to. `unchanged` includes a change of readers alone."""
FileOrder = Literal[
    "path", "name", "job", "status", "chunks", "attempts", "started_at", "finished_at"
]
RunOrder = Literal[
    "started_at", "finished_at", "id", "job", "status", "source_files", "indexed", "unchanged",
    "removed", "skipped", "failed", "blocked", "chunks",
]  # fmt: skip

FOLDER_INDEX = "folder_index"


def file_id(job: str, origin: str, path: str) -> str:
    return hashlib.sha256(json.dumps([job, origin, path]).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class FileRow:
    job: str
    """The type of the job that indexes it, such as `folder_index` or `blob_index`."""
    origin: str
    """Tells apart the sources and indexes of one type of job."""
    path: str
    status: FileStatus = "pending"
    chunks: int = 0
    """The passages that the index holds, which after a failure are an earlier version's."""
    error: str | None = None
    """Why it is skipped, failed or blocked. It reads on from the file's name, as notes do."""
    notes: tuple[str, ...] = ()
    readers: Readers = field(default_factory=Readers.everyone)
    attempts: int = 0
    """At this version of the file, since it was last read in full or unblocked."""
    will_retry: bool = False
    started_at: float | None = None
    finished_at: float | None = None
    run_id: str = ""
    size: int = 0
    stamp: str = ""
    """Of the source's file and the way to read it. This and the next two are `Sync`'s own."""
    checksum: int = 0
    is_deferred: bool = False
    revision: str = ""
    """Set by the catalogue. Empty in a row that was never stored."""
    cause: FileCause | None = None
    """The kind of its `error`, where that is known."""

    @property
    def id(self) -> str:
        """32 hex digits, safe in an address."""
        return file_id(self.job, self.origin, self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class Run:
    job: str
    id: str
    started_at: float
    lease_seconds: float
    expires_at: float
    """Each write to it renews this. Once past, the run reads as failed and another may start."""
    status: RunStatus = "running"
    finished_at: float | None = None
    error: str | None = None
    """Why the run as a whole failed. A run in which only files failed is `finished`."""
    is_planned: bool = False
    """Until then the source is being listed, and `tasks` may grow."""
    source_files: int = 0
    tasks: int = 0
    done: int = 0
    """Progress is `done` of `tasks`."""
    indexed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0
    failed: int = 0
    blocked: int = 0
    """These six count files by `Result`, with those that needed no task."""
    chunks: int = 0
    """The number of passages in the files that were indexed."""


@dataclass(frozen=True)
class FileQuery:
    page: int = 1
    page_size: int = 20
    search: str = ""
    """Plain text to find in the path, in any letter case."""
    order: FileOrder = "path"
    descending: bool = False
    job: str | None = None
    statuses: Sequence[FileStatus] = ()
    """Any of these. None means all."""


@dataclass(frozen=True)
class RunQuery:
    page: int = 1
    page_size: int = 20
    search: str = ""
    """Plain text to find in the id, type, status or error, in any letter case."""
    order: RunOrder = "started_at"
    descending: bool = True
    job: str | None = None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    """The number of matches on all pages."""
    jobs: list[str]
    """The types of job that have any row, whatever the filters."""


class Catalogue(Protocol):
    """`tests/ingestion/test_catalogues.py` holds every catalogue to this.

    Instances share one. Uploads are private, and never in it. Failures are `UpstreamError`s.
    """

    async def files(self, query: FileQuery) -> Page[FileRow]: ...

    async def counts(self, job: str | None = None) -> dict[FileStatus, int]:
        """The number of files with each status, zeros included."""

    async def file(self, file_id: str) -> FileRow | None: ...

    async def retry(self, file_id: str) -> FileRow | None:
        """Unblocks a file, or has any other read afresh, by the next run. `None` if unknown."""

    def rows(self, job: str, origin: str) -> AsyncIterator[FileRow]:
        """In any order, without holding them all in memory."""

    async def save(self, row: FileRow) -> FileRow | None:
        """Gives it with its new revision, or `None` if the stored one is not `row.revision`."""

    async def put(self, rows: Sequence[FileRow]) -> None:
        """Writes without comparing with what is stored."""

    async def forget(self, file_id: str) -> None: ...

    async def runs(self, query: RunQuery) -> Page[Run]:
        """The first of a type is its latest, and is the one in flight if that is `running`."""

    async def run(self, job: str, run_id: str) -> Run | None: ...

    async def start_run(self, job: str, lease_seconds: float) -> Run | None:
        """`None` while a run of that type is in flight, on any instance."""

    async def renew(self, run: Run) -> None:
        """Keeps it in flight for another lease, unless it has ended."""

    async def add_tasks(self, run: Run, file_ids: Sequence[str]) -> None:
        """Each counts once, however often it is added before it is finished."""

    async def open_tasks(self, run: Run) -> set[str]:
        """The file ids of those that were added, and are not finished."""

    async def finish_task(self, run: Run, file_id: str, result: Result, chunks: int = 0) -> None:
        """Only the first call for a task counts. The last task of a planned run finishes it."""

    async def finish_plan(self, run: Run, source_files: int, settled: Mapping[Result, int]) -> None:
        """`settled` counts the files that need no task. With no task left, the run finishes."""

    async def fail_run(self, run: Run, error: str) -> None:
        """Marks the run as failed, unless it has ended already."""

    async def trim_runs(self, keep: int) -> int:
        """Removes all but the newest, and never one in flight. Gives how many went."""

    async def aclose(self) -> None: ...
