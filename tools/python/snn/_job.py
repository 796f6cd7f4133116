"""Makes the library's long calls in a thread of their own, so that Ctrl-C reaches the caller at once.

Python raises KeyboardInterrupt wherever the main thread next runs, and ctypes would swallow it in a callback.
So callbacks run in the worker, and hand the caller's thread whatever belongs there: logging, and reading the
user's data, which may be tied to that thread as a cursor of SQLite is.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")

TICK_SECONDS = 0.1
STOP_SECONDS = 0.25  # that an interrupted caller waits. A worker that takes longer ends on its own.

logger = logging.getLogger("snn")


class AbandonedError(Exception):
    """The caller no longer waits for the job."""


class Job:
    def __init__(self, level: int = logging.INFO) -> None:
        """`level` is that of its notices."""
        self.wanted = True
        self._level = level
        self._errands: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()

    def run(self, work: Callable[[], T], tick: Callable[[], None] = lambda: None) -> T:
        """Returns what `work` does, and meanwhile runs its errands, and `tick` ten times a second."""
        outcome: Future[T] = Future()
        worker = Thread(target=self._work, args=(work, outcome), name="snn", daemon=True)
        worker.start()
        try:
            while not (outcome.done() and self._errands.empty()):
                self._next_errand()()
                tick()
            return outcome.result()
        finally:
            self.wanted = False
            self._replies.put(None)
            worker.join(STOP_SECONDS)

    def _next_errand(self) -> Callable[[], object]:
        try:
            return self._errands.get(timeout=TICK_SECONDS)
        except Empty:
            return lambda: None

    def _work(self, work: Callable[[], T], outcome: Future[T]) -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        self._errands.put(lambda: None)  # wakes the caller

    def ask(self, errand: Callable[[], T]) -> T:
        """For the worker: what `errand` returns in the caller's thread. If it raises, so does run()."""
        self._errands.put(lambda: self._replies.put(errand()))
        reply: T = self._replies.get() if self.wanted else None  # type: ignore[assignment]
        if not self.wanted:
            raise AbandonedError
        return reply

    def tell(self, notice: str) -> None:
        """For the worker: logs a notice, as a warning if rows or columns are being left out."""
        level = logging.WARNING if notice.startswith("leaving ") else self._level
        self._errands.put(lambda: logger.log(level, "%s", notice))
