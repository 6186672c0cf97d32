"""`ragfn`, whose `serve` also prints how many asyncio tasks it has, twice a second."""

import asyncio

from ragfn import serve
from ragfn.__main__ import main
from shared.application import Application

_serve = serve.serve


async def _count_tasks() -> None:
    while True:
        print(len(asyncio.all_tasks()), flush=True)
        await asyncio.sleep(0.5)


async def _serve_and_count(application: Application, host: str, port: int) -> None:
    counting = asyncio.create_task(_count_tasks())
    try:
        await _serve(application, host, port)
    finally:
        counting.cancel()


if __name__ == "__main__":
    serve.serve = _serve_and_count
    main()
