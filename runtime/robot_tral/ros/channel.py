"""The teaching dialogue on topics, for a speech or tablet front end."""

import json
import queue
import threading
from contextlib import suppress
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String

from robot_tral.drawing import draw_question
from robot_tral.questions.question import Question
from robot_tral.ros import outputs

# A front end that starts late still gets the open question.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_EVENTS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOST_WAITING_LINES = 100  # It only bounds memory; a person sends one at a time.


class Listener:
    """Follows the teaching of one request, beside the topics."""

    def present(self, question: Question) -> None: ...

    def hear(self, event: dict[str, Any]) -> None: ...

    def end(self, fault: str | None) -> None: ...


class Topics:
    def __init__(self, node: Any) -> None:
        self.listener = Listener()
        self._events = node.create_publisher(String, "~/events", _EVENTS)
        self._question = node.create_publisher(String, "~/question", LATCHED)
        self._picture = node.create_publisher(Image, "~/question_image", LATCHED)
        self._lines: queue.Queue[str] = queue.Queue(_MOST_WAITING_LINES)
        self.is_interrupted = threading.Event()
        node.create_subscription(String, "~/answer", self._hear, 10)

    def emit(self, **event: object) -> None:
        self._events.publish(String(data=json.dumps(event)))
        if event["event"] == "question":
            self._question.publish(String(data=event["text"]))
        self.listener.hear(event)

    def present(self, question: Question) -> dict[str, object]:
        self.refuse_early_lines()
        self._picture.publish(outputs.image(draw_question(question)))
        self.listener.present(question)
        return {}

    def read(self) -> str:
        line = "q"
        while not self.is_interrupted.is_set():
            with suppress(queue.Empty):
                line = self._lines.get(timeout=0.1)
                break
        self._question.publish(String(data=""))
        return line

    def poll(self) -> str | None:
        return None if self._lines.empty() else self._lines.get()

    def refuse_early_lines(self) -> None:
        """Refuse the waiting lines, which cannot answer a question that nobody has heard yet."""
        while self.poll() is not None:
            self.emit(event="error", message="No question is open. Wait for one before answering.")

    def _hear(self, message: Any) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(message.data)
