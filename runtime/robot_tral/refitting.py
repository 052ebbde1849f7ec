"""Keep a search's classifier up to date with the memory, off the thread that reads frames."""

import time
from concurrent.futures import Executor, Future, wait

from robot_tral.finding.search import FittedSearch, Search, fit_search
from robot_tral.learning.fitter import Fitter

_MAX_WAIT_SECONDS = 1  # Ample for a usual refit, and within the 1.5 s that a result may lag.


class CurrentSearch:
    """One thread at a time may use it."""

    def __init__(self, fitter: Fitter, search: Search, executor: Executor) -> None:
        self._fitter = fitter
        self._executor = executor
        self._revision: object = fitter.store.revision()
        self._fitted = fit_search(fitter, search, None)
        self._pending: Future[FittedSearch] | None = None
        self._started = 0.0
        self._is_slow = False

    def latest(self) -> FittedSearch:
        """Return the search as fitted to the memory now, however long that takes."""
        if self._start_refit():
            self._finish_refit()
        return self._fitted

    def ready(self) -> FittedSearch:
        """Return the newest fit that is ready, waiting only for a refit that should be quick."""
        if pending := self._start_refit():
            left = self._started + _MAX_WAIT_SECONDS - time.monotonic()
            if wait([pending], 0 if self._is_slow else max(left, 0)).done:
                self._finish_refit()
        return self._fitted

    def _start_refit(self) -> Future[FittedSearch] | None:
        """Return the refit that is under way, after starting one if the memory has changed."""
        if self._pending is None and self._revision != (revision := self._fitter.store.revision()):
            self._revision = revision
            self._started = time.monotonic()
            self._pending = self._executor.submit(self._refit)
        return self._pending

    def _finish_refit(self) -> None:
        pending, self._pending = self._pending, None
        assert pending is not None
        if pending.exception():
            self._revision = None  # So that the next call tries again.
        self._fitted = pending.result()

    def _refit(self) -> FittedSearch:
        fitted = fit_search(self._fitter, self._fitted.search, self._fitted)
        self._is_slow = time.monotonic() - self._started > _MAX_WAIT_SECONDS
        return fitted
