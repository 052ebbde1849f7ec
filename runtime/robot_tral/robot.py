"""The Python API. The command line is built on it."""

import re
import threading
import weakref
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace

from robot_tral.choices import choose
from robot_tral.depth import Depth, checked_depth
from robot_tral.engines.loader import Engines
from robot_tral.errors import TaskError
from robot_tral.finding import Finder, Found, Result, Search
from robot_tral.folders import PathLike, memory_folder
from robot_tral.imaging import PictureLike, as_picture
from robot_tral.learning.heads import HEADS
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.strategies import STRATEGIES, Strategy
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.perceiver import Perceiver
from robot_tral.perception.texts import Texts
from robot_tral.progress import Progress
from robot_tral.records import Contents, Kind, Task
from robot_tral.sources import SourceLike, open_source
from robot_tral.sources.frame import Frame, Source
from robot_tral.tasks.editing import likely_meant, own_name
from robot_tral.tasks.names import checked_names, checked_task
from robot_tral.tasks.planner import plan_with
from robot_tral.tasks.vocabulary import vocabulary
from robot_tral.teaching import Manner, Method, Teaching
from robot_tral.teaching.review import Review

_KINDS: dict[str, Kind] = {
    "object": "object",
    "colour": "colour",
    "color": "colour",
    "shape": "shape",
}
_KEPT_FINDERS = 8


class Robot:
    """A model bundle and a memory. Any thread may use it; each `Teaching` belongs to one."""

    def __init__(
        self,
        models: PathLike | None = None,
        memory: PathLike | None = None,
        progress: Progress | None = None,
        *,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._engines = engines = Engines(models, device, threads, progress)
        self.engine = engines.device.description
        self.memory = memory_folder(memory)
        self._progress = progress or Progress()
        self._sources: weakref.WeakSet[Source] = weakref.WeakSet()
        self._finders: dict[Search, Finder] = {}
        self._perceivers: dict[bool, Perceiver] = {}
        self._looking = threading.Lock()
        with ExitStack() as resources:
            self._store = resources.enter_context(closing(Store(self.memory)))
            cache = resources.enter_context(closing(Cache(self.memory, progress)))
            texts = Texts(engines, cache)
            self._models = ImageModels(engines, texts.clip_vocabulary.shape[1])
            resources.callback(self._models.release)
            self._knowledge = Knowledge(self._store, cache, texts, self._models, self._progress)
            self._resources = resources.pop_all()

    def objects_for(self, task: str) -> tuple[str, ...]:
        """The objects that `task` was taught with, or else its plan. Empty if not understood."""
        known = self._store.task(checked_task(task))
        return known.objects if known else plan_with(self._engines, task).names

    def teach(
        self,
        task: str,
        *,
        source: SourceLike = None,
        objects: str | Iterable[str] | None = None,
        budget: int | None = None,
        strategy: str | Strategy = "default",
        head: str = "default",
        whole_frame: bool = False,
        seed: int = 0,
        topic: str | None = None,
        rotate: int = 0,
        ask: str | Iterable[str] = "object",
        facing: bool = False,
        patience: float = 60,
    ) -> Teaching:
        """Record the task, and return its questions. `objects` replaces the plan.

        Without a `budget`, the questions stop when more would not help.
        """
        if budget is not None and budget < 0:
            raise TaskError(f"The budget is {budget}. Give 0 or more questions.")
        if isinstance(strategy, str):
            strategy = choose("strategy", strategy, STRATEGIES)
        method = Method(strategy, choose("head", head, HEADS), budget, seed)
        kinds = re.findall(r"[^\s,;]+", ask) if isinstance(ask, str) else ask
        manner = Manner(tuple(choose("kind", kind, _KINDS) for kind in kinds), facing, patience)
        chosen = self._task(task, objects)
        if source is None and topic is None and budget == 0:
            source = []  # Recording a task needs no camera.
        frames = open_source(source, self._progress, topic=topic, rotate=rotate, sampled=True)
        self._sources.add(frames)
        if frames.is_live and budget != 0:
            self._models.load(whole_frame=whole_frame)
        eye = Perceiver(self._models, whole_frame=whole_frame)
        return Teaching(self._knowledge, chosen, frames, eye, method, manner, self._progress)

    def find(
        self,
        *names: str,
        source: SourceLike = None,
        task: str | None = None,
        whole_frame: bool = False,
        include_rejected: bool = False,
        head: str = "default",
        topic: str | None = None,
        rotate: int = 0,
    ) -> Generator[Result, None, None]:
        """A result for each frame, for the last task taught unless told otherwise."""
        finder = self._finder(self._search(names, task, whole_frame, include_rejected, head))
        # Beside the detector, decoding takes no time worth saving.
        engines = self._engines
        side, threads = (
            (engines.bundle.pixels("clip").size, engines.threads) if whole_frame else (None, 1)
        )
        frames = open_source(
            source, self._progress, topic=topic, rotate=rotate, least_side=side, threads=threads
        )
        self._sources.add(frames)
        return finder.results(frames)

    def find_in(
        self,
        frame: PictureLike,
        *names: str,
        depth: Depth | None = None,
        task: str | None = None,
        whole_frame: bool = False,
        include_rejected: bool = False,
        head: str = "default",
    ) -> tuple[Found, ...]:
        """The objects in one frame, the most confident first. Empty if there are none."""
        picture = as_picture(frame)
        seen = Frame("frame", picture, depth=checked_depth(depth, picture.size))
        search = self._search(names, task, whole_frame, include_rejected, head)
        with self._looking:
            self._finders[search] = finder = self._finders.pop(search, None) or self._finder(search)
            if len(self._finders) > _KEPT_FINDERS:
                del self._finders[next(iter(self._finders))]
            perceiver = Perceiver(self._models, whole_frame=whole_frame)
            return finder.look(seen, self._perceivers.setdefault(whole_frame, perceiver)).objects

    def review(self, *, task: str | None = None, top: int | None = None) -> Review:
        """Questions about the `top` answers most at odds with the rest. By default, a fifth."""
        if top is not None and top < 1:
            raise TaskError(f"Cannot review {top} answers. Give 1 or more.")
        named = self._store.task(task) if task else None
        if task and not named:
            raise TaskError(f'"{task}" has not been taught. See `robot-tral memory list`.')
        return Review(self._knowledge, (named,) if named else self._store.tasks(), top)

    def contents(self) -> Contents:
        """How many answers the memory holds, and of which classes and tasks."""
        return self._store.contents()

    def close(self) -> None:
        """Release the cameras, the engines and the memory."""
        for source in list(self._sources):
            source.close()
        self._resources.close()

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _task(self, task: str, objects: str | Iterable[str] | None) -> Task:
        text = checked_task(task)
        names = self.objects_for(text) if objects is None else checked_names(objects)
        if not names:
            cause = f'I do not know what "{text}" needs' if objects is None else "The list is empty"
            raise TaskError(
                f"{cause}. Name the objects, as in `robot-tral run --objects cup,plate`."
            )
        return Task(text, names)

    def _search(
        self,
        names: tuple[str, ...],
        task: str | None,
        whole_frame: bool,
        include_rejected: bool,
        head: str,
    ) -> Search:
        """A task that was not taught has no objects yet, since planning is slow."""
        if not all(isinstance(name, str) for name in names):
            raise TaskError('Names must be strings. Pass each on its own: find("cup", "bowl").')
        if task is None:
            known = next(iter(self._store.tasks()), Task("", ()))
        else:
            known = self._store.task(checked_task(task)) or Task(checked_task(task), ())
        asked = checked_names(",".join(names))
        return Search(known, asked, include_rejected, whole_frame, choose("head", head, HEADS))

    def _finder(self, search: Search) -> Finder:
        task = search.task
        if task.text and not task.objects:
            task = (
                Task(task.text, self.objects_for(task.text))
                if search.names
                else self._task(task.text, None)
            )
            listed = ", ".join(task.objects or search.names)
            self._progress.note(f'"{task.text}" has not been taught. Looking for {listed} by name.')
        if not task.objects and not search.names:
            raise TaskError(
                f"No task has been taught in {self.memory}. "
                "Run `robot-tral run --task ...` first, or name what to find."
            )
        finder = Finder(self._knowledge, replace(search, task=task))
        if task.objects and (added := finder.task.objects[len(task.objects) :]):
            self._progress.note(
                f'"{task.text}" has {", ".join(task.objects)}. Also looking for {", ".join(added)}.'
                + "".join(_hint(task.objects, name) for name in added)
            )
        return finder


def _hint(objects: tuple[str, ...], name: str) -> str:
    word, _, rest = name.partition(" ")
    if rest and own_name(objects, rest) in objects:
        return (
            f' "{word}" has not been taught as a colour or shape, so this may find nothing. '
            f'Teach it with `run --ask colour,shape`, or find "{rest}".'
        )
    related = (own for own in objects if name in vocabulary().related_to([own]))
    meant = likely_meant(objects, name) or next(related, None)
    return f' Did you mean "{meant}"?' if meant else ""
