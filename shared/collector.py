"""Python's garbage collector, for a process that is ours."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_RUNS = 5_000


def collect_less_often() -> None:
    """By default it walks all the SDKs' objects again and again under load."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_RUNS)


@contextmanager
def importing() -> Iterator[None]:
    """Spares the collector what imports create: it is many objects, and none of them garbage."""
    if not gc.isenabled():  # Whoever paused it resumes it.
        yield
        return
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            # Moves everything to the oldest generation, unwalked and still collectable.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
