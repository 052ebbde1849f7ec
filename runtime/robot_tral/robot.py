"""The Python API. It owns the models, the cameras and the threads."""

import re
import threading
import weakref
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any

from robot_tral.boxes import Place
from robot_tral.choices import choose
from robot_tral.depth import Depth, checked_depth
from robot_tral.engines.loader import Engines
from robot_tral.errors import TaskError
from robot_tral.finding.finder import Finder
from robot_tral.finding.outlining import each_with_masks, with_masks
from robot_tral.finding.results import Found, Result
from robot_tral.finding.search import FittedSearch, Search, remarks
from robot_tral.folders import PathLike, memory_folder
from robot_tral.imaging import PictureLike, as_picture, read_picture
from robot_tral.learning.fitter import Fitter
from robot_tral.learning.heads import HEADS
from robot_tral.learning.strategies import STRATEGIES, Strategy
from robot_tral.mapping.asking import where
from robot_tral.mapping.entry import Remembered
from robot_tral.mapping.store import ObjectMap
from robot_tral.memory.cache import Cache
from robot_tral.memory.store import Store
from robot_tral.perception.models import bundle_models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.segmenter import Segmenter
from robot_tral.perception.still import recent_stills
from robot_tral.progress import Progress
from robot_tral.records import KINDS, Contents, Task
from robot_tral.refitting import CurrentSearch, DayAndNight
from robot_tral.remembering import Recorder
from robot_tral.sources import SourceLike, open_source
from robot_tral.sources.frame import Frame, Source
from robot_tral.tasks.names import checked_name, checked_names, checked_task
from robot_tral.tasks.planner import Plan, plan_with
from robot_tral.teaching.options import PATIENCE, TeachingOptions
from robot_tral.teaching.photos import Added, PhotoLike, add_photos
from robot_tral.teaching.review import Review
from robot_tral.teaching.teaching import Teaching

_NAME_THEM = "Name the objects, as in `robot-tral run --objects cup,plate`."
_KEPT_SEARCHES = 8  # Classifiers that `find_in` keeps fitted. It only bounds memory.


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
        self._engines = Engines(models, device, threads, progress)
        self.engine = self._engines.device.description
        self.memory = memory_folder(memory)
        self._progress = progress or Progress()
        self._sources: weakref.WeakSet[Source] = weakref.WeakSet()
        self._pipelines = weakref.WeakKeyDictionary[object, dict[tuple[bool, int], Pipeline]]()
        self._frame_finder = lru_cache(_KEPT_SEARCHES)(self._finder_for_single_frames)
        self._last_fit: FittedSearch | None = None  # The next search may need the same classifier.
        self._frame_pipeline = cache(self._new_pipeline)
        self._find_in_lock = threading.Lock()
        with ExitStack() as resources:
            # Closed after the memory, which cuts a long refit short.
            self._refits = resources.enter_context(ThreadPoolExecutor(thread_name_prefix="fit"))
            self._store = resources.enter_context(closing(Store(self.memory)))
            embeddings = resources.enter_context(closing(Cache(self.memory, progress)))
            self._models = resources.enter_context(bundle_models(self._engines, embeddings.fetch))
            parts = (self._store, embeddings, self._models, self._progress)
            self._fitter = Fitter(*parts)
            self._stills = recent_stills(self._models)
            self._grey_fitter = Fitter(*parts, in_grey=True)
            resources.callback(self._release_segmenter)
            self._resources = resources.pop_all()

    def plan(self, task: str, top: int | None = None) -> Plan:
        """Return the plan for `task`, informed by the lists that the memory holds."""
        return plan_with(self._engines, task, top, self._store.tasks())

    def objects_for(self, task: str) -> tuple[str, ...]:
        """Return the objects that `task` was taught with, or else those of an understood plan."""
        plan = self._announced_plan(task)
        return plan.names if plan.understood else ()

    def teach(
        self,
        task: str,
        *,
        source: SourceLike = None,
        objects: str | Iterable[str] | None = None,
        budget: int | None = None,
        strategy: str | Strategy = "default",
        head: str = "default",
        whole_frame: bool | None = None,
        seed: int = 0,
        topic: str | None = None,
        rotate: int = 0,
        ask: str | Iterable[str] = "object",
        facing: bool = False,
        patience: float = PATIENCE,
    ) -> Teaching:
        """Record the task, and return its questions. `objects` replaces the plan.

        Without a `budget`, the questions stop when more would not help. Without `whole_frame`, the
        task keeps the mode that it was last taught in.
        """
        if budget is not None and budget < 0:
            raise TaskError(f"The budget is {budget}. Give 0 or more questions.")
        kinds = re.findall(r"[^\s,;]+", ask) if isinstance(ask, str) else ask
        options = TeachingOptions(
            choose("strategy", strategy, STRATEGIES) if isinstance(strategy, str) else strategy,
            choose("head", head, HEADS),
            budget,
            seed,
            kinds=tuple(choose("kind", kind, KINDS) for kind in kinds),
            is_facing=facing,
            patience=patience,
            keeps_list=objects is None,
        )
        chosen = self._task(task, whole_frame)
        if objects is None:
            options = replace(options, plan=(plan := self._required_plan(chosen.text)))
            chosen = replace(chosen, objects=plan.names)
        elif names := checked_names(objects):
            chosen = replace(chosen, objects=names)
        else:
            raise TaskError(f"The list is empty. {_NAME_THEM}")
        if source is None and topic is None and budget == 0:
            source = []  # Recording a task needs no camera.
        frames = self._open(source, chosen.whole_frame, topic=topic, rotate=rotate, sampled=True)
        if frames.is_live and budget != 0:
            self._models.load(self._models.detector_for(chosen.whole_frame))
        pipeline = self._pipeline(frames, chosen.whole_frame, rotate)
        return Teaching(
            self._fitter, chosen, frames, pipeline, options, self._progress, self._stills
        )

    def add(
        self, name: str, *photos: PhotoLike, box: Place | None = None, task: str | None = None
    ) -> list[Added]:
        """Teach `name` from photos or folders of them, and add it to the task.

        Without a `box`, it takes each photo's main object. By default the task is the last one
        taught, or a new one that is called `name`.
        """
        name = checked_name(name)
        chosen = self._task(task, None)
        chosen = replace(chosen, text=chosen.text or name)
        return add_photos(self._fitter, self._stills, chosen, name, photos, box)

    def find(
        self,
        *names: str,
        source: SourceLike = None,
        task: str | None = None,
        whole_frame: bool | None = None,
        include_rejected: bool = False,
        head: str = "default",
        topic: str | None = None,
        rotate: int = 0,
        min_confidence: float | None = None,
        masks: bool = False,
        remember: bool = False,
        map_frame: str | None = None,
        timeout: float | None = None,
    ) -> Generator[Result, None, None]:
        """Yield a result for each frame. By default the task is the last one taught.

        With `remember`, what is found is recorded in the object map. With `timeout`, the results
        end that many seconds after the first is asked for, even if the camera has stalled.
        """
        if timeout is not None and not timeout > 0:
            raise TaskError(f"Cannot wait for {timeout:g} seconds. Give more than 0.")
        chosen = self._task(task, whole_frame)
        search = self._search(names, chosen, include_rejected, head, min_confidence)
        if masks:
            self._segmenter.graph.load()
        current = self._current(search)
        detector = self._models.detector_for(search.task.whole_frame)
        frames = self._open(
            source, chosen.whole_frame, topic=topic, rotate=rotate, map_frame=map_frame
        )
        pipeline = self._pipeline(frames, search.task.whole_frame, rotate)
        finder = Finder(partial(current.ready_for, is_hurried=frames.is_camera))
        limited = frames if timeout is None else frames.for_at_most(timeout)
        results = finder.results(limited, self._models, detector, pipeline)
        if masks:
            results = each_with_masks(results, self._segmenter)
        if remember:
            on_fault = self._progress.note if frames.is_camera else None
            results = Recorder(ObjectMap(self.memory), pipeline.look_again, on_fault).record(
                results
            )
        return results

    def find_in(
        self,
        frame: PictureLike | bytes,
        *names: str,
        depth: Depth | None = None,
        task: str | None = None,
        whole_frame: bool | None = None,
        include_rejected: bool = False,
        head: str = "default",
        min_confidence: float | None = None,
        masks: bool = False,
    ) -> tuple[Found, ...]:
        """Return the objects in one frame, the most confident first.

        A frame may be a picture file's content. The last few of those are searched only once.
        """
        picture = (
            read_picture(frame, "That file") if isinstance(frame, bytes) else as_picture(frame)
        )
        seen = Frame("frame", picture, depth=checked_depth(depth, picture.size))
        chosen = self._task(task, whole_frame)
        search = self._search(names, chosen, include_rejected, head, min_confidence)
        with self._find_in_lock:
            is_whole = search.task.whole_frame
            perception = (
                self._stills(frame, is_whole)
                if isinstance(frame, bytes)
                else self._frame_pipeline(is_whole)
            )
            result = self._frame_finder(search).find(seen, perception)
        return (self.with_masks(result) if masks else result).objects

    def with_masks(self, result: Result) -> Result:
        """Return `result` with its objects' masks, for when only a few frames need them."""
        return with_masks(result, self._segmenter)

    def where(self, name: str | None = None, *, include_unsure: bool = False) -> list[Remembered]:
        """Return the objects of that name in the map, or all of them. The last seen comes first."""
        return where(ObjectMap(self.memory), name, include_unsure)

    def review(self, *, task: str | None = None, top: int | None = None) -> Review:
        """Return questions on the `top` answers most at odds with the rest; by default a fifth."""
        if top is not None and top < 1:
            raise TaskError(f"Cannot review {top} answers. Give 1 or more.")
        named = self._store.task(task) if task else None
        if task and not named:
            raise TaskError(f'"{task}" has not been taught. See `robot-tral memory list`.')
        return Review(self._fitter, (named,) if named else self._store.tasks(), top)

    def prepare(self) -> None:
        """Embed all that the stored tasks need, as after an import, so that no search waits.

        If it is interrupted, the next call goes on from where it was.
        """
        tasks = self._store.tasks()
        # Photos also serve `find --whole-frame`, which adds little to their cost for scenes.
        if any(example.whole_frame for example in self._store.examples()):
            tasks = (*(replace(task, whole_frame=True) for task in tasks[:1]), *tasks)
        for task in tasks:
            seen = self._fitter.seen(task)
            self._fitter.answers_for(self._fitter.untaught(task, HEADS["default"], seen))
        self._fitter.lexicon()

    def contents(self) -> Contents:
        """Return how many answers the memory holds, and of which classes and tasks."""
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

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._engines)

    def _release_segmenter(self) -> None:
        vars(self).pop("_segmenter", None)

    def _open(self, source: SourceLike, whole_frame: bool, **options: Any) -> Source:
        side, threads = self._models.decoding(whole_frame)
        opened = open_source(source, self._progress, least_side=side, threads=threads, **options)
        self._sources.add(opened)
        return opened

    def _pipeline(self, source: Source, whole_frame: bool, rotate: int) -> Pipeline:
        """Return a pipeline for `source`. All readers of one camera get the same one."""
        new = self._new_pipeline(whole_frame, in_background=source.is_camera)
        shared = {} if source.camera is None else self._pipelines.setdefault(source.camera, {})
        return shared.setdefault((whole_frame, rotate % 360), new)

    def _new_pipeline(self, whole_frame: bool, *, in_background: bool = False) -> Pipeline:
        detector = self._models.detector_for(whole_frame)
        return Pipeline(self._models, detector, in_background=in_background)

    def _task(self, text: str | None, whole_frame: bool | None) -> Task:
        """Return the stored task, by default the last one taught. A new one has no objects yet."""
        if text is None:
            task = next(iter(self._store.tasks()), Task("", ()))
        else:
            task = self._store.task(checked_task(text)) or Task(checked_task(text), ())
        return task if whole_frame is None else replace(task, whole_frame=whole_frame)

    def _announced_plan(self, task: str) -> Plan:
        plan = self.plan(task)
        for note in plan.notes:
            self._progress.note(note)
        return plan

    def _required_plan(self, task: str) -> Plan:
        plan = self._announced_plan(task)
        if not plan.understood:
            raise TaskError(f"{plan.doubt} {_NAME_THEM}")
        return plan

    def _search(
        self, names: tuple[str, ...], task: Task, rejected: bool, head: str, least: float | None
    ) -> Search:
        if not all(isinstance(name, str) for name in names):
            raise TaskError('Names must be strings. Pass each on its own: find("cup", "bowl").')
        if least is not None and not 0 <= least <= 1:
            raise TaskError(
                f"A confidence of {least:g} cannot be. Give one from 0 to 1, such as 0.8."
            )
        wanted = checked_names(",".join(names))
        return Search(task, wanted, rejected, choose("head", head, HEADS), least)

    def _finder_for_single_frames(self, search: Search) -> Finder:
        current = self._current(search)
        return Finder(lambda seen: current.for_picture(seen).latest())

    def _current(self, search: Search) -> DayAndNight:
        """Plan the task if it is new, fit its classifier, and say what else is looked for."""
        text = search.task.text
        objects = search.task.objects
        if text and not objects:
            objects = self.objects_for(text) if search.names else self._required_plan(text).names
            listed = ", ".join(objects or search.names)
            self._progress.note(f'"{text}" has not been taught. Looking for {listed} by name.')
        if not objects and not search.names:
            raise TaskError(
                f"No task has been taught in {self.memory}. "
                "Run `robot-tral run --task ...` first, or name what to find."
            )
        search = replace(search, task=replace(search.task, objects=objects))
        by_day = CurrentSearch(self._fitter, search, self._refits, self._last_fit)
        self._last_fit = fitted = by_day.ready()
        for remark in remarks(search, fitted.classifier):
            self._progress.note(remark)
        return DayAndNight(by_day, self._grey_fitter, search, self._refits)
