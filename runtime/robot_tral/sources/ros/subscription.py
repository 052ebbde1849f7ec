"""A sensor-data subscription that has lost pieces sent again, where its publishers can."""

from collections.abc import Callable
from copy import copy
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data

_CHECK_SECONDS = 0.5


class SensorSubscription:
    """A raw image outgrows DDS's default buffers, and one lost piece loses all of it."""

    def __init__(self, node: Any, kind: Any, topic: str, callback: Callable[[Any], None]) -> None:
        self._node, self._arguments = node, (kind, topic, callback)
        self._topic, self._qos = node.resolve_topic_name(topic), copy(qos_profile_sensor_data)
        self._subscription = node.create_subscription(*self._arguments, self._qos)
        # The node's own clock stands still under `use_sim_time` until /clock is published.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(_CHECK_SECONDS, self._follow_publishers, clock=clock)

    def _follow_publishers(self) -> None:
        """A reliable subscriber would hear nothing from a best-effort publisher."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        is_reliable = offered == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        if wanted != self._qos.reliability:
            self._node.destroy_subscription(self._subscription)
            self._qos.reliability = wanted
            self._subscription = self._node.create_subscription(*self._arguments, self._qos)
