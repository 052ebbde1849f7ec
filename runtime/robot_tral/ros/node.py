"""The node: it finds in every frame that it can take, and teaches beside that when asked to."""

import math
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import msgspec
import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import String

from robot_tral.drawing import draw_result
from robot_tral.errors import RobotTralError, StorageError, TaskError
from robot_tral.finding.results import Result
from robot_tral.progress import Progress
from robot_tral.robot import Robot
from robot_tral.ros import outputs
from robot_tral.ros.channel import Topics
from robot_tral.ros.lessons import Lessons, Request
from robot_tral.sources import open_source
from robot_tral.sources.frame import Source
from robot_tral.sources.ros import require_ros
from robot_tral.sources.ros.camera import Camera
from robot_tral.teaching.teaching import Teaching
from vision_msgs.msg import Detection2DArray, Detection3DArray

_PARAMETERS = {
    **{"task": "", "objects": "", "budget": -1, "ask": "object", "facing": False},
    **{"topic": "image", "rotate": 0, "whole_frame": None, "remember": True, "map_frame": ""},
    **{"models": "", "memory": "", "device": "", "threads": 0},
}
_CHANGEABLE = ("task", "objects", "budget", "ask", "facing")


class _Log(Progress):
    def __init__(self, node: Any, topics: Topics) -> None:
        self._logger = node.get_logger()
        self._topics = topics

    def inform(self, message: str) -> None:
        self._logger.info(message)

    def note(self, message: str) -> None:
        self._logger.warning(message)
        self._topics.emit(event="note", message=message)

    def fail(self, error: RobotTralError) -> None:
        self._logger.error(str(error))
        self._topics.emit(event="error", message=str(error))


def run_node(defaults: Mapping[str, object], ros_arguments: Sequence[str]) -> None:
    """Run the node until it is interrupted. ROS parameters win over `defaults`."""
    try:
        rclpy.init(
            args=["robot-tral", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO
        )
        node = rclpy.create_node("robot_tral")
        for name, value in {**_PARAMETERS, **defaults}.items():
            descriptor = ParameterDescriptor(read_only=name not in _CHANGEABLE)
            descriptor.dynamic_typing = value is None
            node.declare_parameter(name, value, descriptor)
    except Exception as error:  # rclpy's kinds differ between releases.
        cause = " ".join(str(error).split())[:300]
        raise TaskError(
            f"The node cannot start ({cause}). Check what follows --ros-args."
        ) from error
    try:
        _Node(node).run()
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


class _Node:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._topics = Topics(node)
        self._log = _Log(node, self._topics)
        self._camera = Camera(node, self._get("topic"), self._get("map_frame") or None, self._log)
        self._camera.use_depth("depth", "camera_info")
        self._detections = node.create_publisher(Detection2DArray, "~/detections", 10)
        self._detections_3d = node.create_publisher(Detection3DArray, "~/detections_3d", 10)
        self._annotated = node.create_publisher(Image, "~/annotated", 1)
        self._lessons = Lessons(self._topics, self._begin, self._log.fail)
        self._task: str | None = None
        self._finding: tuple[Source, threading.Thread] | None = None
        self._failure: Exception | None = None
        node.create_subscription(String, "~/task", self._on_task, 10)
        node.add_on_set_parameters_callback(self._on_parameters)

    def run(self) -> None:
        get = self._get
        self._robot = Robot(
            get("models") or None,
            get("memory") or None,
            self._log,
            device=get("device") or None,
            threads=get("threads") or None,
        )
        with self._robot, ExitStack() as resources:
            resources.callback(self._stop_finding)
            first = self._first_teaching(Request.of(get("task"), get("objects"), get("budget")))
            executor = SingleThreadedExecutor()
            executor.add_node(self._node)
            if find_spec("visualization_msgs"):
                from robot_tral.ros.markers import publish_map

                publish_map(self._node, self._robot)
            self._offer_services(resources)
            self._log.inform(f"Waiting for images on {self._camera.topic}")
            resources.callback(self._start(lambda: self._lessons.serve(first)).join)
            resources.callback(self._camera.feed.close)
            resources.callback(self._lessons.close)
            while self._failure is None:
                executor.spin_once(timeout_sec=0.1)
            raise self._failure

    def _first_teaching(self, request: Request) -> Teaching | None:
        """Start finding. A bad first task ends the node, while a later one is only reported."""
        if request.task:
            try:
                return self._begin(request)
            except StorageError as error:
                self._log.fail(error)
        elif tasks := self._robot.contents().tasks:
            self._find(tasks[0].text)
        else:
            self._log.note("No task has been taught. Publish one on ~/task.")
        return None

    def _offer_services(self, resources: ExitStack) -> None:
        if find_spec("robot_tral_interfaces") is None:
            self._log.inform("There are no services, since robot_tral_interfaces is not built.")
            return
        require_ros("robot_tral_interfaces")
        from robot_tral.ros.action import serve_teaching
        from robot_tral.ros.services import Services

        resources.enter_context(closing(Services(self._node, self._robot, self._search_anew)))
        resources.callback(serve_teaching(self._node, self._lessons).destroy)

    def _begin(self, request: Request) -> Teaching:
        """Return the task's questions, and find its objects, even if nothing can be saved."""
        try:
            teaching = self._robot.teach(
                request.task,
                source=self._source(),
                objects=request.objects,
                budget=request.budget,
                whole_frame=self._get("whole_frame"),
                ask=self._get("ask"),
                facing=self._get("facing"),
                patience=math.inf,
            )
        except StorageError:
            self._find(request.task)
            raise
        self._find(request.task)
        return teaching

    def _search(self, *names: str, **options: Any) -> Generator[Result, None, None]:
        settings = {name: self._get(name) for name in ("whole_frame", "remember")}
        return self._robot.find(*names, **settings, **options)

    def _search_anew(self, *names: str, **options: Any) -> Generator[Result, None, None]:
        """Search with a detector pass of its own, since the shared one may lack these names."""
        source = replace(self._source(), camera=None)
        return self._search(*names, source=source, task=self._task, **options)

    def _find(self, task: str) -> None:
        results = self._search(source=(source := self._source()), task=task)
        self._stop_finding()

        def publish() -> None:
            with closing(results):
                for result in results:
                    self._publish(result)

        self._task, self._finding = task, (source, self._start(publish))

    def _publish(self, result: Result) -> None:
        self._detections.publish(outputs.detections(result))
        if result.origin.depth:
            self._detections_3d.publish(outputs.detections_3d(result))
        if self._annotated.get_subscription_count():
            self._annotated.publish(outputs.image(draw_result(result), result.origin.header))

    def _stop_finding(self) -> None:
        if self._finding:
            source, thread = self._finding
            assert source.interrupt is not None
            source.interrupt()
            thread.join()

    def _on_task(self, message: Any) -> None:
        try:
            if message.data.lstrip().startswith("{"):
                self._lessons.request(msgspec.json.decode(message.data, type=Request))
            else:
                self._lessons.request(Request.of(message.data, None, self._get("budget")))
        except msgspec.MsgspecError as error:
            fix = 'Send its text, or {"task": "...", "objects": ["cup"], "budget": 0}.'
            self._topics.emit(event="error", message=f"The task cannot be read ({error}). {fix}")
        except RobotTralError as error:
            self._log.fail(error)

    def _on_parameters(self, parameters: Sequence[Any]) -> Any:
        new = {parameter.name: parameter.value for parameter in parameters}
        if "task" in new or ("objects" in new and self._task):
            task, budget = new.get("task", self._task), new.get("budget", self._get("budget"))
            try:
                self._lessons.request(Request.of(str(task), new.get("objects"), budget))
            except RobotTralError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _source(self) -> Source:
        return open_source(self._camera.feed, self._log, rotate=self._get("rotate"))

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # Raised again in the main thread.
                self._failure = error

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _get(self, name: str) -> Any:
        return self._node.get_parameter(name).value
