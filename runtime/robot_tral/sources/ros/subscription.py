"""A sensor-data subscription that is reliable for as long as all its publishers are."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data

_CHECK_SECONDS = 0.5  # How often the publishers' QoS is checked. By judgement.


class SensorSubscription:
    """Prefers reliable delivery, since best effort loses most images larger than DDS's buffers."""

    def __init__(self, node: Any, kind: Any, topic: str, callback: Callable[[Any], None]) -> None:
        self._node = node
        self._topic = node.resolve_topic_name(topic)
        self._qos = copy(qos_profile_sensor_data)
        self._subscribe = partial(node.create_subscription, kind, topic, callback, self._qos)
        self._subscription = self._subscribe()
        # The node's own clock stands still under `use_sim_time` until /clock is published.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_CHECK_SECONDS, self._follow_publishers, clock=clock)

    def close(self) -> None:
        """It may be called again."""
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def _follow_publishers(self) -> None:
        """Match the publishers' reliability. A reliable subscriber cannot hear best-effort ones."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        is_reliable = offered == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        if wanted != self._qos.reliability:
            self._node.destroy_subscription(self._subscription)
            self._qos.reliability = wanted
            self._subscription = self._subscribe()
