"""Waiting for a condition. A wait that runs out fails the test."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Long, since it costs nothing when all is well and a loaded machine is slow.
PATIENCE = 90.0
POLL = 0.1


def until(probe: Callable[[], T | None], what: str, evidence: Callable[[], str] = str, seconds: float = PATIENCE) -> T:
    """Returns the first true value of `probe`, or fails with what `evidence` shows."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds:.0f} s in vain for {what}\n{evidence()}")
        time.sleep(POLL)
    return found
