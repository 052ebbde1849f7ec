"""A camera's topics as a feed of frames, with depth and pose where there are any."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources import messages
from robot_tral.sources.depth_messages import depth_rank, is_aligned, is_depth
from robot_tral.sources.feed import WatchedFeed
from robot_tral.sources.frame import Frame
from robot_tral.sources.placing import Placer, info_topic_of, raw_topic_of
from robot_tral.sources.ros.subscription import SensorSubscription

# In seconds, by judgement.
_POSE_WAIT = 0.1  # For a transform that is as new as the image.
_INFO_WAIT = 3  # For the first camera info, before its lack is reported.
_POLL = 0.005
_STOPPED = 1.2  # Depth that lags by more than this has stopped, and is not waited for.
_MOST_WAITING = 40  # Images, which bounds the memory.
_TF_QUEUE = 100  # As in tf2's own listener.


class Camera:
    def __init__(self, node: Any, topic: str, map_frame: str | None, progress: Progress) -> None:
        """Subscribe to `topic`: as CompressedImage if it ends in `/compressed`, else as Image."""
        self._node = node
        try:
            self.topic = str(node.resolve_topic_name(topic))
        except Exception as error:  # rclpy's kinds differ between releases.
            raise SourceError(
                f'"{topic}" is no topic name. Give one such as /camera/image_raw'
            ) from error
        self.feed = WatchedFeed(self.topic, progress)
        self._placer = Placer(self.topic, map_frame, progress)
        self._frame_id: str | None = None
        self._depth_topics: dict[str, SensorSubscription] = {}
        self._depth_topic: str | None = None
        self._depth_began = self._depth_came = 0.0
        self._waiting: deque[tuple[float, Any]] = deque()
        self._subscribe_to_images(topic, self._keep_image)

    def use_depth(self, depth_topic: str, info_topic: str) -> None:
        self._subscribe_to_images(depth_topic, self._keep_depth)
        self._use_info_and_tf(info_topic)

    def look_for_depth(self) -> bool:
        """Try the topics with "depth" in their names, until one is aligned with the camera.

        Call it now and then, on the thread that spins the node. Returns whether it began a trial.
        """
        if self._depth_topic or self._frame_id is None:
            return False
        # Subscribing makes a driver do the work, so only one topic is tried at a time.
        for subscription in self._depth_topics.values():
            subscription.close()
        names = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if "depth" in raw_topic_of(name).lower() and name not in self._depth_topics
            if kinds == ["sensor_msgs/msg/Image"] or name.endswith("/compressedDepth")
        ]
        if name := max(names, key=lambda each: depth_rank(each, self.topic), default=None):
            self._depth_topics[name] = self._subscribe_to_images(name, partial(self._try, name))
        return name is not None

    def _try(self, topic: str, message: Any, arrived: float) -> None:
        if self._depth_topic is None and is_depth(topic, message):
            if is_aligned(topic, message.header.frame_id, self.topic, self._frame_id or ""):
                self._depth_topic = topic
                self._use_info_and_tf(info_topic_of(self.topic))
            else:
                self._placer.note_unaligned(topic)
        if topic == self._depth_topic:
            self._keep_depth(message, arrived)

    def _use_info_and_tf(self, info_topic: str) -> None:
        SensorSubscription(self._node, CameraInfo, info_topic, _timed(self._placer.keep_info))
        if find_spec("tf2_msgs") is None:  # Then nothing here can publish a pose.
            return
        from tf2_msgs.msg import TFMessage

        add = self._placer.transforms.add
        latched = QoSProfile(depth=_TF_QUEUE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, qos in (("/tf", _TF_QUEUE), ("/tf_static", latched)):
            take = _timed(partial(add, is_static=qos is latched))
            self._node.create_subscription(TFMessage, topic, take, qos)

    def _subscribe_to_images(
        self, topic: str, take: Callable[[Any, float], None]
    ) -> SensorSubscription:
        is_compressed = self._node.resolve_topic_name(topic).endswith(
            ("/compressed", "/compressedDepth")
        )
        kind = CompressedImage if is_compressed else Image
        return SensorSubscription(self._node, kind, topic, _timed(take))

    def _keep_depth(self, message: Any, arrived: float) -> None:
        self._depth_began = self._depth_began or arrived
        if self._placer.has_info or arrived > self._depth_began + _INFO_WAIT:
            self._placer.keep_depth(message, arrived)
            self._depth_came = arrived
            self._offer_paired()

    def _keep_image(self, image: Any, arrived: float) -> None:
        """Hold the image back while its depth is on its way, since that often comes later."""
        self._frame_id = image.header.frame_id
        self._waiting.append((stamp := messages.seconds(image.header) or arrived, image))
        lag = stamp - (self._placer.newest_depth_time or 0)
        if max(lag, arrived - self._depth_came) > _STOPPED or len(self._waiting) > _MOST_WAITING:
            self._offer(*self._waiting[-1])
        else:
            self._offer_paired()

    def _offer_paired(self) -> None:
        if paired := [pair for pair in self._waiting if self._placer.has_depth_for(pair[0])]:
            self._offer(*paired[-1])

    def _offer(self, stamp: float, image: Any) -> None:
        while self._waiting.popleft()[1] is not image:
            pass
        self.feed.offer(partial(self._frame, image, stamp))

    def _frame(self, image: Any, stamp: float, name: str) -> Frame:
        placer, frame_id = self._placer, image.header.frame_id
        deadline = time.monotonic() + _POSE_WAIT
        frame = Frame(name, messages.picture_of(image), time=stamp, header=image.header)
        while placer.has_depth_for(stamp) and placer.awaits_pose(frame_id, stamp):
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL)
        return placer.placed(frame, frame_id)


def _timed(take: Callable[[Any, float], None]) -> Callable[[Any], None]:
    """Return a callback that also gives `take` the time of arrival."""
    return lambda message: take(message, time.time())
