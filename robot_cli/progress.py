"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time

from rich import progress as bars
from rich.console import Console

from robot_cli.output import tell
from robot_tral import Progress

_LOG_SECONDS = 10  # Between progress lines when there is no terminal. By judgement.


class ShownProgress(Progress):
    def __init__(self) -> None:
        self._bar: bars.Progress | None = None
        self._logged_at = time.monotonic()

    def inform(self, message: str) -> None:
        tell(message)

    def note(self, message: str) -> None:
        tell(message)

    def step(self, label: str, done: int, total: int | None) -> None:
        if sys.stderr.isatty():
            self._draw(label, done, total)
        elif done and (done == total or time.monotonic() - self._logged_at > _LOG_SECONDS):
            tell(f"{label}: {done}{f'/{total}' if total else ''}")
            self._logged_at = time.monotonic()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _draw(self, label: str, done: int, total: int | None) -> None:
        if done == total:
            self.close()
            return
        if self._bar is None:
            self._bar = bars.Progress(
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(),
                bars.MofNCompleteColumn(),
                bars.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(label, completed=done, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)
