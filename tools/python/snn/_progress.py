"""A fit's progress bar, on standard error."""

import math
import multiprocessing
import sys
import time

from snn._library import Progress

WIDTH = 24
QUIET_SECONDS = 0.5  # a shorter fit shows no bar unless it is asked to
REFRESH_SECONDS = 0.1


def is_watched() -> bool:
    """At a terminal or in a notebook, but not in a worker, whose bar would overwrite the others'."""
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return interactive and not multiprocessing.parent_process()


class Bar:
    """The worker notes the progress, and the caller's thread draws it."""

    def __init__(self, verbose: bool | None) -> None:
        self._shown = is_watched() if verbose is None else verbose
        self._due = time.monotonic() + (0 if verbose else QUIET_SECONDS)
        self._line = self._drawn = self._score = ""

    def note(self, now: Progress) -> None:
        if not self._shown:
            return
        scores = {"accuracy": now.valid_accuracy, "R2": now.valid_r2, "loss": now.valid_loss}
        known = (
            f"  validation {name} {value:.4g}" for name, value in scores.items() if not math.isnan(value)
        )
        self._score = next(known, self._score)
        done = now.step / max(now.steps, 1)
        bar = ("=" * int(done * WIDTH)).ljust(WIDTH)
        self._line = f"epoch {now.epoch}/{now.epochs}  [{bar}] {done:4.0%}  {now.seconds:.0f} s{self._score}"

    def draw(self, end: str = "") -> None:
        if self._line and (end or time.monotonic() >= self._due):
            self._drawn = self._line.ljust(len(self._drawn))
            self._due = time.monotonic() + REFRESH_SECONDS
            print(f"\r{self._drawn}", end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._drawn or time.monotonic() >= self._due:
            self.draw(end="\n")
