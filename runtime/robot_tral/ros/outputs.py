"""Results and pictures as standard ROS messages."""

import array
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField

from robot_tral.arrays import Array
from robot_tral.finding.results import Found, Result
from robot_tral.pose import quaternion_of
from vision_msgs import msg as vision


def detections(result: Result) -> Any:
    """Return a Detection2DArray, with boxes in the image as it was published."""
    message = vision.Detection2DArray(header=result.origin.header)
    for found in result.objects:
        detection = vision.Detection2D(**_common_fields(found, result))
        x1, y1, x2, y2 = result.origin.camera_box(found.box)
        box = detection.bbox
        box.center.position.x, box.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
        box.size_x, box.size_y = float(x2 - x1), float(y2 - y1)
        message.detections.append(detection)
    return message


def detections_3d(result: Result) -> Any:
    """Return a Detection3DArray of the objects that have depth, in the image's optical frame."""
    message = vision.Detection3DArray(header=result.origin.header)
    for found in result.objects:
        if found.size:
            box = vision.BoundingBox3D(center=pose(found), size=xyz(Vector3, found.size))
            message.detections.append(vision.Detection3D(bbox=box, **_common_fields(found, result)))
    return message


def pose(found: Found) -> Any:
    """Return the centre and the axes of the object's box in space, or zeros if it has none."""
    if found.position is None or found.axes is None:
        return Pose()
    x, y, z, w = quaternion_of(found.axes.T)
    return Pose(position=xyz(Point, found.position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def xyz(kind: Any, values: tuple[float, float, float]) -> Any:
    return kind(**dict(zip("xyz", map(float, values), strict=True)))


def image(picture: Pillow.Image, header: object = None) -> Any:
    """Return an RGB or grey picture as an Image."""
    encoding, channels = ("mono8", 1) if picture.mode == "L" else ("rgb8", 3)
    width, height = picture.size
    message = Image(height=height, width=width, encoding=encoding, step=channels * width)
    message.data = _bytes(picture.tobytes())
    if header is not None:
        message.header = header
    return message


def compressed_image(jpeg: bytes) -> Any:
    return CompressedImage(format="jpeg", data=_bytes(jpeg))


def point_cloud(points: Array, header: object) -> Any:
    fields = [
        PointField(name=name, offset=4 * at, datatype=PointField.FLOAT32, count=1)
        for at, name in enumerate("xyz")
    ]
    data = _bytes(np.asarray(points, "<f4").tobytes())
    shape = {"height": 1, "width": len(points), "point_step": 12, "row_step": len(data)}
    return PointCloud2(header=header, fields=fields, data=data, is_dense=True, **shape)


def _common_fields(found: Found, result: Result) -> dict[str, Any]:
    hypothesis = vision.ObjectHypothesisWithPose()
    hypothesis.hypothesis.class_id = found.best
    hypothesis.hypothesis.score = found.confidence
    if found.position:
        hypothesis.pose.pose.position = xyz(Point, found.position)
    return {"header": result.origin.header, "id": str(found.track), "results": [hypothesis]}


def _bytes(content: bytes) -> "array.array[int]":
    return array.array("B", content)  # rclpy checks anything else byte by byte.
