"""The one way in: compares a source with the catalogue, and has changed files read and written.

In one process, call `run`. To spread a run over instances:

    run = await catalogue.start_run("blob_index", lease_seconds)   # None: one is in flight
    await sync.plan(run, send, removes=False)                      # `send` queues each task
    await sync.handle(task)                                        # for each, on any instance

Nobody ends the run: it finishes with its last task. A task may be delivered any number of times.
Uploads are private, so they skip the catalogue: they use only the step for one file, `intake.py`.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from itertools import count

from shared.concurrency import together
from shared.documents.reader import DocumentReader
from shared.errors import RagfnError
from shared.ingestion.catalogue import Catalogue, FileRow, Result, Run
from shared.ingestion.comparison import Comparison, Due, Entry
from shared.ingestion.file_sync import FileSync, is_unfinished, result_of
from shared.ingestion.intake import Depth, Intake
from shared.ingestion.progress import Progress, Report
from shared.ingestion.source import FileSource, SourceError, folders_of
from shared.ingestion.writer import Writer
from shared.settings.jobs import JobSettings

MAX_ATTEMPTS = JobSettings().max_file_processing_attempts

_LEASE_SECONDS = 30
# Who may read a file changes before any file is read, however many are waiting.
_WITHDRAWN, _CHANGED, _AGAIN = range(3)
_STOPPED = "It was stopped before it had finished. The next run carries on."


@dataclass(frozen=True)
class Task:
    """All that a queue message needs. The file itself is looked up when its turn comes."""

    job: str
    """The run's type, which for a purge is not the type of the file's row."""
    run_id: str
    path: str
    removes: bool = False


class Sync:
    """It keeps nothing between calls. `job` and `origin` say which rows are its own."""

    def __init__(
        self,
        source: FileSource,
        writer: Writer,
        catalogue: Catalogue,
        reader: DocumentReader,
        *,
        job: str,
        origin: str = "",
        max_attempts: int = MAX_ATTEMPTS,
    ) -> None:
        self._source = source
        self._writer = writer
        self._catalogue = catalogue
        self._files = FileSync(Intake(source, writer, reader), catalogue, job, origin, max_attempts)

    def rows(self) -> AsyncIterator[FileRow]:
        return self._catalogue.rows(self._files.job, self._files.origin)

    async def run(
        self,
        report: Report = lambda _: None,
        *,
        defers: bool = False,
        retry_seconds: float = 0,
        quietly: bool = False,
        at_once: int = 1,
        started: Run | None = None,
    ) -> Counter[Result]:
        """A whole run in this process. It raises as `plan` and `handle` do.

        `defers` leaves to `read_deferred` what can wait: pictures, and files that answer already.
        After a failure a file waits `retry_seconds`, times ten for each attempt.
        `quietly` records the run only if a file has changed, or the source has failed.
        `started` is a run to take up.
        Nothing is reported until removals and changes of readers have had their turn.
        """
        async with aclosing(Comparison()) as comparison, self._recording() as record:
            run = None if quietly else await record(started)
            try:
                await self._compare(comparison)
            except SourceError:
                run = run or await record()
                raise
            results, changed = await self._sort(comparison, True, True, defers, retry_seconds)
            if run := run or (await record() if changed else None):
                await self._announce(run, comparison, results, None)
            depth: Depth = "new_text" if defers else "all"
            begun, done, total = count(), count(1), changed[_CHANGED]

            async def handle_each(waiting: Iterator[Due]) -> None:
                for due in waiting:
                    if due.urgency == _CHANGED and not next(begun):
                        report(Progress("reading", 0, total))
                    task = Task(self._files.job, run.id if run else "", due.path, due.removes)
                    result = await self._handle(task, run, depth, is_local=True)
                    results[result] += 1
                    if due.urgency == _CHANGED:
                        report(Progress("reading", next(done), total))

            async for some in comparison.due():
                waiting = iter(some)
                await together(*(handle_each(waiting) for _ in range(at_once)))
            return results

    async def read_deferred(self, depth: Depth, report: Report, retry_seconds: float = 0) -> int:
        """Small files first. Gives how many it tried."""
        waiting = sorted(
            [
                (row.size, row.path)
                async for row in self.rows()
                # One that only awaits OCR has a note that says so.
                if row.is_deferred and (depth == "all" or not row.notes)
                if _has_waited(row, retry_seconds)
            ]
        )
        for done in range(len(waiting) + 1 if waiting else 0):
            report(Progress("ocr" if depth == "all" else "reading", done, len(waiting)))
            if done < len(waiting):
                task = Task(self._files.job, "", waiting[done][1])
                await self._handle(task, None, depth, is_local=True)
        return len(waiting)

    async def plan(
        self,
        run: Run,
        send: Callable[[Sequence[Task]], Awaitable[None]],
        *,
        indexes: bool = True,
        removes: bool = True,
    ) -> None:
        """Sends, some at a time, a task for each file that is new, changed, due again or gone.

        If the source cannot be listed or has become empty, or `send` fails, it fails the run
        and raises that `RagfnError`.
        """
        async with aclosing(Comparison()) as comparison, self._recording() as record:
            await record(run)
            await self._compare(comparison)
            settled, _ = await self._sort(comparison, indexes, removes, False, 0)
            await self._announce(run, comparison, settled, send)

    async def handle(self, task: Task) -> Result:
        """Counts the attempt, does the work, and records it in the file's row and in the run.

        A file's failure is a result, and the next run tries again. It raises a `RagfnError` only
        if no file could succeed (a missing role, the catalogue is down): deliver the task again.
        """
        run = await self._catalogue.run(task.job, task.run_id)
        return await self._handle(task, run, "all", is_local=False)

    async def _handle(self, task: Task, run: Run | None, depth: Depth, *, is_local: bool) -> Result:
        chunks = 0
        if not (file := await self._source.find(task.path)):
            result = await self._files.remove(task.path)
        elif task.removes:  # It has come back.
            result = "unchanged"
        else:
            result, chunks = await self._files.update(
                file, depth, task.run_id, forgives_stop=is_local
            )
        if run:
            await self._catalogue.finish_task(run, self._files.id_of(task.path), result, chunks)
        return result

    async def _compare(self, comparison: Comparison) -> None:
        await comparison.add_files(self._source.files())
        await comparison.add_rows(self.rows())
        await comparison.add_pieces(self._writer.inventory())
        if comparison.pieces and not comparison.documents:
            raise SourceError(
                "There are no documents where there were some, so nothing was removed. "
                "If that is meant, add one document."
            )

    async def _sort(
        self, comparison: Comparison, indexes: bool, removes: bool, defers: bool, pause: float
    ) -> tuple[Counter[Result], Counter[int]]:
        """Notes what is due. Counts the files that need no task, and those that have changed."""
        settled, changed = Counter[Result](), Counter[int]()
        async for entries in comparison.entries():
            due, new_rows = list[Due](), list[FileRow]()
            for entry in entries:
                file, row = entry.file, entry.row
                if not file:
                    if removes and comparison.unlisted.isdisjoint(folders_of(entry.path)):
                        due.append(Due(_WITHDRAWN, entry.path, removes=True))
                    continue
                if not indexes:
                    continue
                if not row or (entry.path.endswith("/") and row.error != file.problem):
                    new_rows.append(row := self._files.new_row(file))
                if (urgency := self._urgency(entry, row, defers, pause)) is None:
                    settled[result_of(row)] += 1
                else:
                    due.append(Due(urgency, entry.path, removes=False))
            if new_rows:
                await self._catalogue.put(new_rows)
            await comparison.add_due(due)
            changed.update(each.urgency for each in due if each.urgency != _AGAIN)
        return settled, changed

    def _urgency(self, entry: Entry, row: FileRow, defers: bool, pause: float) -> int | None:
        if not entry.file or entry.path.endswith("/"):
            return None
        if entry.checksum and row.readers != entry.file.readers:
            return _WITHDRAWN
        # After an upgrade or a crash, the row does not say to whom the held passages are open.
        is_unsure = not row.checksum or (row.status == "pending" and not row.is_deferred)
        if entry.checksum and is_unsure and not entry.file.readers.is_everyone:
            return _WITHDRAWN
        if (row.stamp, row.readers) != (self._files.stamp_of(entry.file), entry.file.readers):
            return _CHANGED
        if defers and row.is_deferred:  # Its checksum may be behind: it may be being read just now.
            return _CHANGED if row.checksum and not entry.checksum else None
        if row.checksum != entry.checksum:
            return _CHANGED
        if not is_unfinished(row) or not _has_waited(row, pause):
            return None
        return _AGAIN if row.will_retry and pause else _CHANGED

    async def _announce(
        self,
        run: Run,
        comparison: Comparison,
        settled: Counter[Result],
        send: Callable[[Sequence[Task]], Awaitable[None]] | None,
    ) -> None:
        # A plan that was cut short may have added tasks that it never sent.
        left_over = await self._catalogue.open_tasks(run)
        async for some in comparison.due():
            ids = [self._files.id_of(due.path) for due in some]
            left_over.difference_update(ids)
            await self._catalogue.add_tasks(run, ids)
            if send:
                await send([Task(run.job, run.id, due.path, due.removes) for due in some])
        for file_id in left_over:
            await self._catalogue.finish_task(run, file_id, "skipped")
        await self._catalogue.finish_plan(run, comparison.files, settled)

    @asynccontextmanager
    async def _recording(self) -> AsyncIterator[Callable[..., Awaitable[Run | None]]]:
        """Gives the way to start or adopt a run, which is then kept alive, and failed if need be.

        While another run is in flight there is none. The work can be repeated, so it goes on.
        """
        run: Run | None = None
        renewing: asyncio.Task[None] | None = None

        async def record(adopted: Run | None = None) -> Run | None:
            nonlocal run, renewing
            if run := adopted or await self._catalogue.start_run(self._files.job, _LEASE_SECONDS):
                renewing = asyncio.create_task(self._renew(run))
            return run

        try:
            yield record
        except (RagfnError, asyncio.CancelledError) as error:
            if run:
                is_ours = isinstance(error, RagfnError)
                await self._catalogue.fail_run(run, str(error) if is_ours else _STOPPED)
            raise
        finally:
            if renewing:
                renewing.cancel()
                await asyncio.gather(renewing, return_exceptions=True)

    async def _renew(self, run: Run) -> None:
        while True:
            await asyncio.sleep(run.lease_seconds / 3)
            await self._catalogue.renew(run)


def _has_waited(row: FileRow, retry_seconds: float) -> bool:
    waited = abs(time.time() - (row.finished_at or 0))
    return not row.will_retry or waited >= retry_seconds * 10.0 ** min(row.attempts, 3)
