"""Keep a search's classifier up to date with the memory, off the thread that reads frames."""

import time
from concurrent.futures import Executor, Future, wait
from functools import cache, partial

from PIL import Image

from robot_tral.finding.search import FittedSearch, Search, fit_search
from robot_tral.learning.fitter import Fitter
from robot_tral.perception.blank import is_blank
from robot_tral.perception.colours import is_grey

_MAX_WAIT_SECONDS = 1  # Ample for a usual refit, and within the 1.5 s that a result may lag.
_QUICK_ANSWERS = 200  # A refit to this many takes about as long as a frame lasts.


class CurrentSearch:
    """One thread at a time may use it."""

    def __init__(
        self,
        fitter: Fitter,
        search: Search,
        executor: Executor,
        earlier: FittedSearch | None = None,
    ) -> None:
        """The work in an `earlier` fit is reused, as far as it still holds."""
        self._fitter = fitter
        self._executor = executor
        self._revision: object = fitter.store.revision()
        self._fitted = fit_search(fitter, search, earlier)
        self._pending: Future[FittedSearch] | None = None
        self._started = 0.0
        self._is_slow = False

    def latest(self) -> FittedSearch:
        """Return the search as fitted to the memory now, however long that takes."""
        if self._start_refit():
            self._finish_refit()
        return self._fitted

    def ready(self, *, is_hurried: bool = False) -> FittedSearch:
        """Return the newest fit that is ready, waiting only for a refit that should be quick.

        If it `is_hurried`, as for a camera, no refit to a large memory is quick enough.
        """
        if pending := self._start_refit():
            left = self._started + _MAX_WAIT_SECONDS - time.monotonic()
            is_large = len(self._fitted.classifier.examples) > _QUICK_ANSWERS
            if self._is_slow or (is_hurried and is_large):
                left = 0
            if wait([pending], max(left, 0)).done:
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


class DayAndNight:
    """The models lean on colour, so a grey frame is compared with the answers' pictures in grey.

    Those are embedded when the first such frame comes. One thread at a time may use it.
    """

    def __init__(
        self, by_day: CurrentSearch, grey: Fitter, search: Search, executor: Executor
    ) -> None:
        self.by_day = by_day
        self._by_night = cache(partial(executor.submit, CurrentSearch, grey, search, executor))

    def ready_for(self, picture: Image.Image, *, is_hurried: bool) -> FittedSearch:
        return self.for_picture(picture, is_hurried=is_hurried).ready(is_hurried=is_hurried)

    def for_picture(self, picture: Image.Image, *, is_hurried: bool = False) -> CurrentSearch:
        """If it `is_hurried`, the search in colour stands in until the grey one is fitted."""
        if not is_grey(picture) or is_blank(picture):
            return self.by_day
        answered = self.by_day.ready(is_hurried=is_hurried).classifier
        is_coloured = answered.known.features["colours"].any(axis=1)
        if answered.task.whole_frame or 2 * is_coloured.sum() <= is_coloured.size:
            return self.by_day
        by_night = self._by_night()
        return by_night.result() if not is_hurried or by_night.done() else self.by_day
