"""The node: it finds in every frame that it can take, and teaches beside that when asked to."""

import math
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec
import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import String

from robot_tral.dialogue import teach
from robot_tral.drawing import draw_result
from robot_tral.errors import RobotTralError, StorageError, TaskError
from robot_tral.progress import Progress
from robot_tral.robot import Robot
from robot_tral.ros import outputs
from robot_tral.ros.channel import Topics
from robot_tral.sources import open_source
from robot_tral.sources.frame import Source
from robot_tral.sources.ros.camera import Camera
from robot_tral.tasks.names import checked_task
from robot_tral.teaching.teaching import Teaching
from vision_msgs.msg import Detection2DArray

_PARAMETERS = {
    **{"task": "", "objects": "", "budget": -1, "ask": "object", "facing": False},
    **{"topic": "image", "rotate": 0, "whole_frame": None},
    **{"models": "", "memory": "", "device": "", "threads": 0},
}
_CHANGEABLE = ("task", "objects", "budget", "ask", "facing")


class _Request(msgspec.Struct):
    task: str
    objects: str | list[str] | None = None
    budget: int | None = None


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
        self._camera = Camera(node, self._get("topic"), self._log)
        self._camera.use_depth("depth", "camera_info")
        self._detections = node.create_publisher(Detection2DArray, "~/detections", 10)
        self._annotated = node.create_publisher(Image, "~/annotated", 1)
        self._requests: queue.Queue[_Request] = queue.Queue()
        self._teaching: Teaching | None = None
        self._finding: tuple[Source, threading.Thread] | None = None
        self._failure: Exception | None = None
        self._is_over = threading.Event()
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
        with self._robot:
            # A bad first task ends the node; a later one is only reported.
            request = self._request(get("task"), get("objects"), get("budget"))
            first = self._begin(request) if request.task else None
            if self._finding is None and (tasks := self._robot.contents().tasks):
                self._find(tasks[0].text)
            elif self._finding is None:
                self._log.note("No task has been taught. Publish one on ~/task.")
            self._log.inform(f"Waiting for images on {self._camera.topic}")
            teacher = self._start(lambda: self._teach(first))
            try:
                while self._failure is None:
                    rclpy.spin_once(self._node, timeout_sec=0.1)
                raise self._failure
            finally:
                self._is_over.set()
                self._interrupt_teaching()
                self._camera.feed.close()
                teacher.join()
                self._stop_finding()

    def _teach(self, teaching: Teaching | None) -> None:
        """Serve one request after another. A fault, such as a full disk, leaves finding running."""
        while not self._is_over.is_set():
            if teaching:
                try:
                    teach(teaching, self._topics)
                except StorageError as error:
                    self._log.fail(error)
                self._topics.emit(event="done", answers=teaching.answers, asked=teaching.asked)
            teaching = None
            self._topics.refuse_early_lines()
            with suppress(queue.Empty):
                try:
                    teaching = self._begin(self._requests.get(timeout=0.1))
                except RobotTralError as error:
                    self._log.fail(error)

    def _begin(self, request: _Request) -> Teaching | None:
        """Find the requested task's objects, and return its questions unless none can be saved."""
        self._topics.is_interrupted.clear()
        try:
            self._teaching = self._robot.teach(
                request.task,
                source=self._source(),
                objects=request.objects,
                budget=request.budget,
                whole_frame=self._get("whole_frame"),
                ask=self._get("ask"),
                facing=self._get("facing"),
                patience=math.inf,
            )
        except StorageError as error:
            self._teaching = None
            self._log.fail(error)
        if self._is_over.is_set() or not self._requests.empty():
            self._interrupt_teaching()
        self._find(request.task)
        return self._teaching

    def _find(self, task: str) -> None:
        source = self._source()
        results = self._robot.find(source=source, task=task, whole_frame=self._get("whole_frame"))
        self._stop_finding()

        def publish() -> None:
            with closing(results):
                for result in results:
                    self._detections.publish(outputs.detections(result))
                    if self._annotated.get_subscription_count():
                        self._annotated.publish(
                            outputs.image(draw_result(result), result.origin.header)
                        )

        self._finding = source, self._start(publish)

    def _stop_finding(self) -> None:
        if self._finding:
            source, thread = self._finding
            assert source.interrupt is not None
            source.interrupt()
            thread.join()

    def _on_task(self, message: Any) -> None:
        try:
            if message.data.lstrip().startswith("{"):
                self._change_task(msgspec.json.decode(message.data, type=_Request))
            else:
                self._change_task(self._request(message.data, "", self._get("budget")))
        except msgspec.MsgspecError as error:
            fix = 'Send its text, or {"task": "...", "objects": ["cup"], "budget": 0}.'
            self._topics.emit(event="error", message=f"The task cannot be read ({error}). {fix}")
        except RobotTralError as error:
            self._log.fail(error)

    def _on_parameters(self, parameters: Sequence[Any]) -> Any:
        new = {parameter.name: parameter.value for parameter in parameters}
        if "task" in new or ("objects" in new and self._teaching):
            task = new.get("task", self._teaching and self._teaching.task.text)
            try:
                self._change_task(
                    self._request(
                        str(task), new.get("objects"), new.get("budget", self._get("budget"))
                    )
                )
            except RobotTralError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change_task(self, request: _Request) -> None:
        checked_task(request.task)
        self._interrupt_teaching()
        self._requests.put(request)

    def _interrupt_teaching(self) -> None:
        self._topics.is_interrupted.set()
        if self._teaching:
            self._teaching.stop()

    def _request(self, task: str, objects: str | None, budget: int) -> _Request:
        return _Request(task, objects or None, None if budget < 0 else budget)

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
