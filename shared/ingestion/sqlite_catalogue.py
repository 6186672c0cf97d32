"""The catalogue in a SQLite file. Rows are JSON, beside the columns that find and sort them."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from shared.ingestion import catalogue_rules as rules
from shared.ingestion.catalogue import FileQuery, FileRow, FileStatus, Page, Result, Run, RunQuery
from shared.sqlite import Database

T = TypeVar("T")

_COUNT_NEW = """INSERT INTO counts VALUES (new.job, new.status, 1)
    ON CONFLICT DO UPDATE SET files = files + 1;"""
_COUNT_OLD = "UPDATE counts SET files = files - 1 WHERE job = old.job AND status = old.status;"
_SORTED = "name", "job", "status", "chunks", "attempts", "started_at", "finished_at"
_MIGRATIONS = [
    [
        """CREATE TABLE files (
            id TEXT PRIMARY KEY, job TEXT, origin TEXT, path TEXT, name TEXT, status TEXT,
            chunks, attempts, started_at, finished_at, body TEXT NOT NULL
        )""",
        "CREATE INDEX by_source ON files (job, origin, id)",
        "CREATE INDEX by_path ON files (path, id)",
        *(f"CREATE INDEX by_{name} ON files ({name}, path, id)" for name in _SORTED),
        # Counting the files themselves would make a page cost more as they grow.
        "CREATE TABLE counts (job TEXT, status TEXT, files INTEGER, PRIMARY KEY (job, status))",
        f"CREATE TRIGGER added AFTER INSERT ON files BEGIN {_COUNT_NEW} END",
        f"CREATE TRIGGER changed AFTER UPDATE ON files BEGIN {_COUNT_OLD} {_COUNT_NEW} END",
        f"CREATE TRIGGER removed AFTER DELETE ON files BEGIN {_COUNT_OLD} END",
        "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT UNIQUE, job TEXT, body TEXT)",
        "CREATE INDEX runs_by_job ON runs (job, number)",
        "CREATE TABLE tasks (job TEXT, file_id TEXT, PRIMARY KEY (job, file_id)) WITHOUT ROWID",
    ]
]
_UPSERT = """INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    status = excluded.status, chunks = excluded.chunks, attempts = excluded.attempts,
    started_at = excluded.started_at, finished_at = excluded.finished_at, body = excluded.body"""
_OF_SOURCE = "SELECT id, body FROM files WHERE job = ? AND origin = ? AND id > ? ORDER BY id"
_BATCH = 500
_CACHE_KIB = 512
"""Each run reads every row once, which would fill a cache of any size and gain nothing from it."""


class SqliteCatalogue:
    def __init__(self, data_dir: Path, clock: Callable[[], float] = time.time) -> None:
        self._database = Database(
            data_dir / "catalogue.sqlite3", _MIGRATIONS, is_derived=True, cache_kib=_CACHE_KIB
        )
        self._clock = clock

    async def files(self, query: FileQuery) -> Page[FileRow]:
        return await self._database.run(lambda db: _page(db, query))

    async def counts(self, job: str | None = None) -> dict[FileStatus, int]:
        sql = "SELECT status, sum(files) FROM counts WHERE job = ifnull(?, job) GROUP BY status"
        found = await self._database.run(lambda db: db.execute(sql, [job]).fetchall())
        return dict.fromkeys(rules.STATUSES, 0) | dict(found)

    async def file(self, file_id: str) -> FileRow | None:
        return await self._database.run(lambda db: _file(db, file_id))

    async def retry(self, file_id: str) -> FileRow | None:
        def reset(db: Connection) -> FileRow | None:
            row = _file(db, file_id)
            return row and _store(db, rules.afresh(row))

        return await self._locked(reset)

    async def rows(self, job: str, origin: str) -> AsyncIterator[FileRow]:
        last = ""

        def read(db: Connection) -> list[FileRow]:
            found = db.execute(f"{_OF_SOURCE} LIMIT {_BATCH}", (job, _origin(origin), last))
            return [rules.file_from_json(body) for _, body in found]

        while batch := await self._database.run(read):
            last = batch[-1].id
            for row in batch:
                yield row

    async def save(self, row: FileRow) -> FileRow | None:
        def swap(db: Connection) -> FileRow | None:
            stored = _file(db, row.id)
            return _store(db, row) if (stored.revision if stored else "") == row.revision else None

        return await self._locked(swap)

    async def put(self, rows: Sequence[FileRow]) -> None:
        await self._database.run(lambda db: [_store(db, row) for row in rows])

    async def forget(self, file_id: str) -> None:
        sql = "DELETE FROM files WHERE id = ?"
        await self._database.run(lambda db: db.execute(sql, [file_id]).close())

    async def runs(self, query: RunQuery) -> Page[Run]:
        return await self._database.run(lambda db: rules.page_of_runs(self._runs(db), query))

    async def run(self, job: str, run_id: str) -> Run | None:
        return await self._database.run(lambda db: self._run(db, job, run_id))

    async def start_run(self, job: str, lease_seconds: float) -> Run | None:
        def start(db: Connection) -> Run | None:
            for latest in self._runs(db, "WHERE job = ? ORDER BY number DESC LIMIT 1", job):
                if latest.status == "running":
                    return None
                _store_run(db, latest)  # One that expired stays so, even if the clock goes back.
            run = rules.new_run(job, lease_seconds, self._clock())
            db.execute("DELETE FROM tasks WHERE job = ?", [job])
            db.execute(
                "INSERT INTO runs (id, job, body) VALUES (?, ?, ?)",
                (run.id, job, rules.run_as_json(run)),
            )
            return run

        return await self._locked(start)

    async def renew(self, run: Run) -> None:
        await self._change(run, lambda _, stored: stored)

    async def add_tasks(self, run: Run, file_ids: Sequence[str]) -> None:
        def add(db: Connection, stored: Run) -> Run:
            tasks = [(run.job, file_id) for file_id in file_ids]
            added = db.executemany("INSERT OR IGNORE INTO tasks VALUES (?, ?)", tasks).rowcount
            return replace(stored, tasks=stored.tasks + added)

        await self._change(run, add)

    async def open_tasks(self, run: Run) -> set[str]:
        query = "SELECT file_id FROM tasks WHERE job = ?"
        return await self._database.run(lambda db: {id_ for (id_,) in db.execute(query, [run.job])})

    async def finish_task(self, run: Run, file_id: str, result: Result, chunks: int = 0) -> None:
        def finish(db: Connection, stored: Run) -> Run:
            gone = db.execute("DELETE FROM tasks WHERE job = ? AND file_id = ?", (run.job, file_id))
            return rules.with_task_done(stored, result, chunks) if gone.rowcount else stored

        await self._change(run, finish)

    async def finish_plan(self, run: Run, source_files: int, settled: Mapping[Result, int]) -> None:
        await self._change(run, lambda _, stored: rules.with_plan(stored, source_files, settled))

    async def fail_run(self, run: Run, error: str) -> None:
        await self._change(run, lambda _, stored: replace(stored, status="failed", error=error))

    async def trim_runs(self, keep: int) -> int:
        def trim(db: Connection) -> int:
            old = [[run.id] for run in rules.surplus(self._runs(db), keep)]
            db.executemany("DELETE FROM runs WHERE id = ?", old)
            return len(old)

        return await self._locked(trim)

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _change(self, run: Run, change: Callable[[Connection, Run], Run]) -> None:
        def apply(db: Connection) -> None:
            stored = self._run(db, run.job, run.id)
            if stored and stored.status == "running":
                _store_run(db, rules.written(change(db, stored), self._clock()))

        await self._locked(apply)

    async def _locked(self, work: Callable[[Connection], T]) -> T:
        """No other process writes between what `work` reads and what it writes."""

        def locked(db: Connection) -> T:
            db.execute("BEGIN IMMEDIATE")
            return work(db)

        return await self._database.run(locked)

    def _run(self, db: Connection, job: str, run_id: str) -> Run | None:
        return next(iter(self._runs(db, "WHERE id = ? AND job = ?", run_id, job)), None)

    def _runs(self, db: Connection, which: str = "ORDER BY number", *values: str) -> list[Run]:
        found = db.execute(f"SELECT body FROM runs {which}", values)
        return [rules.run_from_json(body, self._clock()) for (body,) in found]


def _page(db: Connection, query: FileQuery) -> Page[FileRow]:
    db.execute("BEGIN")
    counts = db.execute("SELECT job, status, files FROM counts WHERE files").fetchall()
    tests, values = ["true"], list[str]()
    # With no test, a late page skips along the index alone. The plus keeps SQLite on that index.
    if any(query.job not in (None, job) for job, _, _ in counts):
        tests.append("+job = ?")
        values.append(str(query.job))
    if query.statuses:
        tests.append(f"status IN ({', '.join('?' * len(query.statuses))})")
        values += query.statuses
    if query.search:
        tests.append("instr(path, ?)")
        values.append(rules.folded(query.search))
    matching = f"FROM {'files' if query.search else 'counts'} WHERE {' AND '.join(tests)}"
    measure = "count(*)" if query.search else "total(files)"
    total = int(db.execute(f"SELECT {measure} {matching}", values).fetchone()[0])

    direction = " DESC" if query.descending else ""
    order = ", ".join(column + direction for column in dict.fromkeys([query.order, "path", "id"]))
    start = min((query.page - 1) * query.page_size, total)
    found = db.execute(
        f"SELECT body FROM files WHERE {' AND '.join(tests)} ORDER BY {order} LIMIT ? OFFSET ?",
        [*values, min(query.page_size, total - start), start],
    )
    items = [rules.file_from_json(body) for (body,) in found]
    return Page(items, total, sorted({job for job, _, _ in counts}))


def _file(db: Connection, file_id: str) -> FileRow | None:
    found = db.execute("SELECT body FROM files WHERE id = ?", [file_id]).fetchone()
    return rules.file_from_json(found[0]) if found else None


def _store(db: Connection, row: FileRow) -> FileRow:
    row = replace(row, revision=rules.new_revision())
    names = _origin(row.origin), rules.folded(row.path), rules.folded(row.name)
    sorts = row.status, row.chunks, row.attempts, row.started_at, row.finished_at
    db.execute(_UPSERT, (row.id, row.job, *names, *sorts, rules.file_as_json(row)))
    return row


def _store_run(db: Connection, run: Run) -> None:
    db.execute("UPDATE runs SET body = ? WHERE id = ?", (rules.run_as_json(run), run.id))


def _origin(origin: str) -> str:
    """It may name a folder, whose bytes need not be Unicode."""
    return origin.encode(errors="backslashreplace").decode()
