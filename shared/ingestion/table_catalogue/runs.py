"""Runs in Table Storage. Every write names the version that it read, so instances need no lock.

run_<job>_<id>              the run
latest_<job>                which run was started last
task_<job>_<id>_<file>      a task that is not finished
task_<job>_<id>_added       how many tasks there have been
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from shared.ingestion import catalogue_rules as rules
from shared.ingestion.catalogue import Page, Result, Run, RunQuery
from shared.ingestion.table_catalogue.keys import are_ours, keyed
from shared.tables import Row, Table, races, swap

_RUNS, _ADDED = "runs", "added"
_TASKS_AT_ONCE = 99


class TableRuns:
    _table: Table
    _clock: Callable[[], float]

    async def runs(self, query: RunQuery) -> Page[Run]:
        return rules.page_of_runs(await self._every_run(), query)

    async def run(self, job: str, run_id: str) -> Run | None:
        stored = await self._stored_run(job, run_id)
        return self._run(stored) if stored else None

    async def start_run(self, job: str, lease_seconds: float) -> Run | None:
        run, key = rules.new_run(job, lease_seconds, self._clock()), f"latest_{job}"
        async for _ in races():
            latest = await self._table.get(_RUNS, key)
            if latest and latest["id"] == run.id:  # The write arrived, and its reply was lost.
                break
            operations = [swap(latest, keyed(_RUNS, key, id=run.id)), swap(None, _row(run))]
            if latest and (stored := await self._stored_run(job, latest["id"])):
                if (previous := self._run(stored)).status == "running":
                    return None
                # One that expired stays so, even for an instance whose clock is behind.
                operations.append(swap(stored, _row(previous)))
            if await self._table.transact(operations):
                break
        return run

    async def renew(self, run: Run) -> None:
        await self._change_run(run, lambda stored: stored)

    async def add_tasks(self, run: Run, file_ids: Sequence[str]) -> None:
        keys = [_task_key(run, file_id) for file_id in dict.fromkeys(file_ids)]
        for at in range(0, len(keys), _TASKS_AT_ONCE):
            added = await self._add(run, keys[at : at + _TASKS_AT_ONCE])
            await self._change_run(run, partial(_with_tasks, added))

    async def open_tasks(self, run: Run) -> set[str]:
        prefix = _task_key(run, "")
        rows = self._table.under(_RUNS, prefix)
        return {row["RowKey"].removeprefix(prefix) async for row in rows} - {_ADDED}

    async def finish_task(self, run: Run, file_id: str, result: Result, chunks: int = 0) -> None:
        done = partial(rules.with_task_done, result=result, chunks=chunks)
        await self._change_run(run, done, _task_key(run, file_id))

    async def finish_plan(self, run: Run, source_files: int, settled: Mapping[Result, int]) -> None:
        await self._change_run(run, lambda stored: rules.with_plan(stored, source_files, settled))

    async def fail_run(self, run: Run, error: str) -> None:
        await self._change_run(run, lambda stored: replace(stored, status="failed", error=error))

    async def trim_runs(self, keep: int) -> int:
        old = rules.surplus(await self._every_run(), keep)
        for run in old:
            await self._table.remove_under(_RUNS, _task_key(run, ""))
            await self._table.transact([("delete", _row(run), {})])
        return len(old)

    async def _add(self, run: Run, keys: list[str]) -> int:
        """Apart from the run's row: so long a write would never win it from those who finish."""
        key, total = _task_key(run, _ADDED), 0
        async for _ in races():
            added = await self._table.get(_RUNS, key)
            total = len(keys) + (added["tasks"] if added else 0)
            tasks = [swap(None, keyed(_RUNS, each)) for each in keys]
            if await self._table.transact([swap(added, keyed(_RUNS, key, tasks=total)), *tasks]):
                break
            keys = [each for each in keys if not await self._table.get(_RUNS, each)]
        return total

    async def _change_run(
        self, run: Run, change: Callable[[Run], Run], ending_task: str | None = None
    ) -> None:
        async for _ in races():
            task = await self._table.get(_RUNS, ending_task) if ending_task else None
            if ending_task and not task:
                return
            stored = await self._stored_run(run.job, run.id)
            if not stored or (current := self._run(stored)).status != "running":
                return
            write = swap(stored, _row(rules.written(change(current), self._clock())))
            if await self._table.transact([write, swap(task, None)] if task else [write]):
                return

    async def _every_run(self) -> list[Run]:
        runs = [self._run(stored) async for stored in self._table.under(_RUNS, "run_")]
        return sorted(runs, key=lambda run: run.started_at)

    async def _stored_run(self, job: str, run_id: str) -> Row | None:
        is_possible = are_ours(job, run_id)
        return await self._table.get(_RUNS, f"run_{job}_{run_id}") if is_possible else None

    def _run(self, stored: Row) -> Run:
        return rules.run_from_json(stored["body"], self._clock())


def _with_tasks(added: int, run: Run) -> Run:
    return replace(run, tasks=max(run.tasks, added))


def _row(run: Run) -> Row:
    return keyed(_RUNS, f"run_{run.job}_{run.id}", body=rules.run_as_json(run))


def _task_key(run: Run, file_id: str) -> str:
    return f"task_{run.job}_{run.id}_{file_id}"
