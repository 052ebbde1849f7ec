"""The Python API. The command line is built on it."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack
from types import TracebackType

from robot_tral.choices import choose
from robot_tral.engines.loader import Engines
from robot_tral.errors import TaskError
from robot_tral.finding import Result, find_objects
from robot_tral.folders import PathLike, memory_folder
from robot_tral.learning.heads import HEADS
from robot_tral.learning.knowledge import Knowledge
from robot_tral.learning.strategies import STRATEGIES, Strategy
from robot_tral.memory.cache import Cache
from robot_tral.memory.records import Contents, Task
from robot_tral.memory.store import Store
from robot_tral.perception.models import ImageModels
from robot_tral.perception.perceiver import Perceiver
from robot_tral.perception.texts import Texts
from robot_tral.progress import Progress
from robot_tral.sources import SourceLike, open_source
from robot_tral.tasks.names import checked_names, checked_task
from robot_tral.tasks.planner import plan_with
from robot_tral.teaching import Method, Teaching


class Robot:
    """A model bundle and a memory. Use it from one thread at a time."""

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
        with ExitStack() as resources:
            self._store = Store(self.memory)
            resources.callback(self._store.close)
            cache = Cache(self.memory)
            resources.callback(cache.close)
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
    ) -> Teaching:
        """Record the task, and return its questions. `objects` replaces the plan.

        Without a `budget`, the questions stop when more would not help.
        """
        if budget is not None and budget < 0:
            raise TaskError(f"The budget is {budget}. Give 0 or more questions.")
        chosen = self._task(task, objects)
        if isinstance(strategy, str):
            strategy = choose("strategy", strategy, STRATEGIES)
        method = Method(strategy, choose("head", head, HEADS), budget, seed)
        if source is None and budget == 0:
            source = []  # Recording a task needs no camera.
        frames = open_source(source, self._progress, sampled=True)
        perceiver = Perceiver(self._models, whole_frame=whole_frame)
        return Teaching(self._knowledge, chosen, frames, perceiver, method, self._progress)

    def find(
        self,
        *names: str,
        source: SourceLike = None,
        task: str | None = None,
        whole_frame: bool = False,
        include_rejected: bool = False,
        head: str = "default",
    ) -> Generator[Result, None, None]:
        """A result for each frame, for the last task taught unless told otherwise."""
        if not all(isinstance(name, str) for name in names):
            raise TaskError('Names must be strings. Pass each on its own: find("cup", "bowl").')
        asked = checked_names(",".join(names))
        taught = self._knowledge.head(self._task_to_find(task, asked), choose("head", head, HEADS))
        columns = {taught.labeller.column(name) for name in asked}
        wanted: set[str | None] = {None} if include_rejected else set()
        wanted.update(
            name for i, name in enumerate(taught.task.objects) if i in columns or not asked
        )
        perceiver = Perceiver(self._models, whole_frame=whole_frame)
        return find_objects(open_source(source, self._progress), perceiver, taught, wanted)

    def contents(self) -> Contents:
        """How many answers the memory holds, and of which classes and tasks."""
        return self._store.contents()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> "Robot":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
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

    def _task_to_find(self, task: str | None, names: tuple[str, ...]) -> Task:
        if task is not None:
            known = Task(task, self.objects_for(task)) if names else self._task(task, None)
            if self._store.task(task) is None:
                listed = ", ".join(known.objects or names)
                self._progress.note(f'"{task}" has not been taught. Looking for {listed} by name.')
        else:
            known = next(iter(self._store.tasks()), Task("", ()))
        objects = checked_names([*known.objects, *names])
        if not objects:
            raise TaskError(
                f"No task has been taught in {self.memory}. "
                "Run `robot-tral run --task ...` first, or name what to find."
            )
        if known.objects and (added := objects[len(known.objects) :]):
            self._progress.note(
                f'"{known.text}" has {", ".join(known.objects)}. '
                f"Also looking for {', '.join(added)}."
            )
        return Task(known.text, objects)
