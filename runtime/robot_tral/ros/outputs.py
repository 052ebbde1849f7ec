"""Results and pictures as standard ROS messages."""

import array
from typing import Any

from PIL import Image as Pillow
from sensor_msgs.msg import Image

from robot_tral.finding.results import Result
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose


def detections(result: Result) -> Any:
    """Return a Detection2DArray, with boxes in the image as it was published."""
    message = Detection2DArray(header=result.origin.header)
    for found in result.objects:
        hypothesis = ObjectHypothesisWithPose()
        hypothesis.hypothesis.class_id = found.best
        hypothesis.hypothesis.score = found.confidence
        if found.position:
            point = hypothesis.pose.pose.position
            point.x, point.y, point.z = found.position
        detection = Detection2D(header=message.header, id=str(found.track), results=[hypothesis])
        x1, y1, x2, y2 = result.origin.camera_box(found.box)
        box = detection.bbox
        box.center.position.x, box.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
        box.size_x, box.size_y = float(x2 - x1), float(y2 - y1)
        message.detections.append(detection)
    return message


def image(picture: Pillow.Image, header: object = None) -> Any:
    message = Image(
        height=picture.height, width=picture.width, encoding="rgb8", step=3 * picture.width
    )
    message.data = array.array("B", picture.tobytes())  # Anything else is checked byte by byte.
    if header is not None:
        message.header = header
    return message
