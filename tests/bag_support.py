"""Write bags as ROS 1, ROS 2 and Foxglove do. A message is a type's name and its fields."""

from functools import cache

import numpy as np
from mcap.writer import Writer as McapWriter
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rendering import INTRINSICS

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TF, FOXGLOVE = "tf2_msgs/msg/TFMessage", "foxglove_msgs/msg/CompressedVideo"
FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
DEFINITIONS = {
    TF: "geometry_msgs/TransformStamped[] transforms",
    FOXGLOVE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
    FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
    "uint8 flags\nbool is_bigendian\nuint8[] data",
}


def raw_message(pixels, encoding):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, 6)))
    return RAW, (*pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel())


def packet_message(kind, label, content):
    data = np.frombuffer(content, np.uint8)
    fields = {COMPRESSED: (label, data), FOXGLOVE: (data, label)}
    return kind, fields.get(kind, (64, 64, label, 0, 0, False, data))


def tf_message(parent, child, pose):
    return TF, (parent, child, pose)


def depth_topics(depths):
    fx, fy, cx, cy = INTRINSICS
    k = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1], float)
    info = (480, 640, "plumb_bob", np.zeros(5), k, np.zeros(9), np.zeros(12), 0, 0)
    return {"/camera/depth": depths, "/camera/camera_info": [("sensor_msgs/msg/CameraInfo", info)]}


def rgbd_topics(frames):
    return {
        "/camera/image": [frame.picture for frame in frames],
        "/tf": [tf_message("map", "camera", frame.pose) for frame in frames],
        **depth_topics([frame.depth.values for frame in frames]),
    }


@cache
def typestore(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    for kind in DEFINITIONS.keys() - store.types.keys():
        store.register(get_types_from_msg(DEFINITIONS[kind], kind))
    return store


def serialised(is_ros1, content, stamp, frame_id):
    """Returns the type and the bytes of a message, a picture, a depth array or a JPEG."""
    store = typestore(is_ros1)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    if isinstance(content, bytes):
        content = packet_message(COMPRESSED, "jpeg", content)
    elif not isinstance(content, tuple):
        encoding = "rgb8" if isinstance(content, Image.Image) else "16UC1"
        content = raw_message(np.asarray(content), encoding)
    kind, fields = content
    stamp = store.types["builtin_interfaces/msg/Time"](*stamp)

    def header(name):
        return types["Header"](*[0] * is_ros1, stamp, name)

    if kind == TF:
        parent, child, pose = fields
        parts = types["Vector3"](*pose.position), types["Quaternion"](*pose.orientation)
        fields = ([types["TransformStamped"](header(parent), child, types["Transform"](*parts))],)
    else:
        fields = (stamp, frame_id, *fields) if kind == FOXGLOVE else (header(frame_id), *fields)
    if kind.endswith("CameraInfo"):
        fields = (*fields, types["RegionOfInterest"](0, 0, 0, 0, False))
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    return kind, bytes(serialize(store.types[kind](*fields), kind))


def write_bag(path, topics, *, frame_id="camera", is_stamped=True, appended=b"", zstd=None):
    """Each topic's Nth message is stamped 1000.5 + N and recorded at 7 + N / 10. None is a gap."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_ros1 = path.suffix == ".bag" or path.name == "ros1.mcap"
    kinds, records = {}, []
    for topic, contents in topics.items():
        for number, content in enumerate(contents):
            if content is not None:
                stamp = (1000 + number, 500_000_000) if is_stamped else (0, 0)
                kinds[topic], data = serialised(is_ros1, content, stamp, frame_id)
                records.append(((70 + number) * 10**8, topic, data + appended))
    records.sort()
    if path.suffix == ".mcap":
        write_mcap(path, is_ros1, kinds, records)
        return path
    if is_ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 50_000
        if path.stem in ("lz4", "bz2"):
            writer.set_compression(writer.CompressionFormat[path.stem.upper()])
    else:
        plugin = rosbag2.StoragePlugin[path.name.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if zstd:
            writer.set_compression(rosbag2.CompressionMode[zstd], rosbag2.CompressionFormat.ZSTD)
    with writer:
        store = typestore(is_ros1)
        connections = {
            t: writer.add_connection(t, kind, typestore=store) for t, kind in kinds.items()
        }
        for time, topic, data in records:
            writer.write(connections[topic], time, data)
    return path


def write_mcap(path, is_ros1, kinds, records):
    with path.open("wb") as file:
        writer, channels = McapWriter(file, chunk_size=50_000), {}
        writer.start("ros1" if is_ros1 else "ros2")
        for topic, kind in kinds.items():
            schema = writer.register_schema(kind.replace("/msg", "") if is_ros1 else kind, "", b"")
            channels[topic] = writer.register_channel(topic, "ros1" if is_ros1 else "cdr", schema)
        for time, topic, data in records:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
