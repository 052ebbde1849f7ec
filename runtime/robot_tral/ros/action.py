"""The action that teaches a task. Its questions are feedback."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from robot_tral_interfaces.action import Teach

from robot_tral.drawing import draw_question
from robot_tral.errors import RobotTralError
from robot_tral.imaging import to_jpeg
from robot_tral.questions.question import Question
from robot_tral.ros import outputs
from robot_tral.ros.channel import Listener
from robot_tral.ros.lessons import Lessons, Request
from robot_tral.ros.services import finish


class _Goal(Listener):
    def __init__(self, handle: Any, on_end: Callable[[], None]) -> None:
        self.result = Teach.Result()
        self._handle = handle
        self._on_end = on_end
        self._feedback = Teach.Feedback()

    def present(self, question: Question) -> None:
        self._feedback = Teach.Feedback(
            question_id=question.id,
            number=question.number,
            text=question.text,
            guess=question.guess,
            picture=outputs.compressed_image(to_jpeg(draw_question(question))),
        )

    def hear(self, event: dict[str, Any]) -> None:
        if event["event"] == "question":
            self._handle.publish_feedback(self._feedback)
            self._feedback.error = ""
        elif event["event"] == "error":
            self._feedback.error = event["message"]
        elif event["event"] == "report":
            self.result.known = list(event["known"])
        elif event["event"] == "done":
            self.result.asked, self.result.answers = event["asked"], event["answers"]

    def end(self, fault: str | None) -> None:
        self.result.message = fault or ""
        self._on_end()


def serve_teaching(node: Any, lessons: Lessons) -> Any:
    """Return the server of `~/teach`. A new goal or task takes the place of the present one."""
    goals: dict[bytes, _Goal] = {}

    async def execute(handle: Any) -> Any:
        done, asked = Future(executor=node.executor), handle.request
        goals[key := bytes(handle.goal_id.uuid)] = goal = _Goal(handle, lambda: finish(done, node))
        try:
            if not handle.is_cancel_requested:
                lessons.request(Request.of(asked.task, list(asked.objects), asked.budget), goal)
                await done
        except RobotTralError as error:
            goal.result.message = str(error)
        del goals[key]
        if handle.is_cancel_requested:
            goal.result.message = ""
            handle.canceled()
        elif goal.result.message:
            handle.abort()
        else:
            handle.succeed()
        return goal.result

    def cancel(handle: Any) -> Any:
        if goal := goals.get(bytes(handle.goal_id.uuid)):
            lessons.cancel(goal)
        return CancelResponse.ACCEPT

    group = ReentrantCallbackGroup()
    return ActionServer(
        node, Teach, "~/teach", execute, cancel_callback=cancel, callback_group=group
    )
