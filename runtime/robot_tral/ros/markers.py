"""The object map as RViz markers."""

from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.clock import Clock, ClockType
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from robot_tral.errors import StorageError
from robot_tral.mapping.entry import Remembered
from robot_tral.mapping.store import ObjectMap
from robot_tral.robot import Robot
from robot_tral.ros.channel import LATCHED
from robot_tral.ros.outputs import xyz

_CHECK_SECONDS = 1.0
_TEXT_HEIGHT = 0.06  # Metres.


def publish_map(node: Any, robot: Robot) -> None:
    """Keep `~/map` up to date, whichever process changes the map."""
    publisher = node.create_publisher(MarkerArray, "~/map", LATCHED)
    object_map, shown = ObjectMap(robot.memory), None

    def check() -> None:
        nonlocal shown
        if publisher.get_subscription_count() and shown != (revision := object_map.revision()):
            with suppress(StorageError):  # Recording reports that.
                markers = [marker for each in robot.where() for marker in _markers(each)]
                publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))
                shown = revision

    node.create_timer(_CHECK_SECONDS, check, clock=Clock(clock_type=ClockType.STEADY_TIME))


def _markers(seen: Remembered) -> list[Any]:
    """Return a ball and a name, or nothing for an object that has no place."""
    if seen.position is None or seen.size is None:
        return []
    width = max(seen.size[1], _TEXT_HEIGHT / 2)
    ball = Marker(ns="objects", type=Marker.SPHERE, scale=xyz(Vector3, (width, width, width)))
    ball.color = ColorRGBA(r=0.2, g=0.9, b=0.6, a=0.8)
    name = Marker(ns="names", type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=_TEXT_HEIGHT))
    name.text, name.color = seen.name, ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    for marker in (ball, name):
        marker.id, marker.header.frame_id = seen.id % 2**31, seen.frame_id
        marker.pose.position = xyz(Point, seen.position)
    name.pose.position.z += width / 2 + _TEXT_HEIGHT
    return [ball, name]
