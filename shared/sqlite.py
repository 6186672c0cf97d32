"""SQLite files for the embedded adapters: versioned, durable and off the event loop."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from shared.errors import ConfigurationError, UpstreamError

T = TypeVar("T")
_Write = tuple[Callable[[sqlite3.Connection], Any], Future[Any]]

_LOCK_WAIT_SECONDS = 10


class Database:
    """One connection on one thread. Other processes may use the same file.

    `migrations` is append-only: step N takes the file from format version N to N + 1, as
    statements run in one transaction. One that `is_derived` does not wait for the disk at each
    commit: a power cut may cost it the last few, which are then worked out again.
    """

    def __init__(
        self,
        path: Path,
        migrations: Sequence[Sequence[str]],
        *,
        is_derived: bool = False,
        cache_kib: int = 2000,
    ) -> None:
        self._cache_kib = cache_kib
        self._synchronous = "NORMAL" if is_derived else "FULL"
        self._path = path
        self._migrations = migrations
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix=path.stem)
        self._connection: sqlite3.Connection | None = None
        self._writes: deque[_Write] = deque()
        self._commit_job: Future[None] | None = None

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` and commit what it wrote. If it raises, nothing is written."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """As `run`, in one commit with the other writes that are waiting for the thread.

        `work` must touch nothing but the connection: if one of the others raises, it is undone
        and run again.
        """
        done: Future[T] = Future()
        self._writes.append((work, done))
        if not self._commit_job or self._commit_job.running() or self._commit_job.done():
            self._commit_job = self._thread.submit(self._commit_waiting)
        return await asyncio.wrap_future(done)

    async def aclose(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._close)
        self._thread.shutdown(wait=False)

    def _commit_waiting(self) -> None:
        waiting = [self._writes.popleft() for _ in range(len(self._writes))]
        if writes := [
            (work, done) for work, done in waiting if done.set_running_or_notify_cancel()
        ]:
            self._commit(writes)

    def _commit(self, writes: Sequence[_Write]) -> None:
        try:
            results = self._run(lambda connection: [work(connection) for work, _ in writes])
        except Exception as error:  # noqa: BLE001 - It goes to the caller whose write raised it.
            if len(writes) == 1:
                writes[0][1].set_exception(error)
                return
            for write in writes:
                self._commit([write])
        else:
            for (_, done), result in zip(writes, results, strict=True):
                done.set_result(result)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            self._connection = self._connection or self._open()
            with self._connection:
                return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            reason = str(error).partition(" with text ")[0]  # Python quotes a damaged value.
            raise UpstreamError(
                f"Cannot use {self._path}: {reason}. Check RAGFN_DATA_DIR (--data-dir).",
                transient=isinstance(error, sqlite3.OperationalError),
            ) from None

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        connection = sqlite3.connect(self._path, _LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")
        try:
            _use_write_ahead_log(connection)
            connection.execute(f"PRAGMA synchronous = {self._synchronous}")
            connection.execute(f"PRAGMA cache_size = -{self._cache_kib}")
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > len(self._migrations):
                raise ConfigurationError(
                    f"{self._path} was written by a newer ragfn. "
                    "Upgrade, or choose another RAGFN_DATA_DIR (--data-dir)."
                )
            for step in self._migrations[version:]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def rewrite(path: Path) -> None:
    """Leave nothing of deleted rows in the file or its log. Others may have it open. It blocks."""
    try:
        with closing(sqlite3.connect(path, _LOCK_WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("VACUUM")
            deadline = time.monotonic() + _LOCK_WAIT_SECONDS
            # This gives up at once if another connection is at a checkpoint of its own.
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise sqlite3.OperationalError("another program keeps reading it")
                time.sleep(0.05)
    except sqlite3.Error as error:
        raise UpstreamError(
            f"Cannot clear {path} of erased text: {error}. Try again.", transient=True
        ) from None


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """This pragma does not wait for a lock, and two processes may open a new file together."""
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
