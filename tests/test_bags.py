"""Bags as ROS 1, ROS 2 and Foxglove write them, and image messages in each encoding."""

from types import SimpleNamespace

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from robot_tral import Progress, SourceError
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.sources import open_source
from robot_tral.sources.messages import picture_of
from support import Notes, events, refusal

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def write_bag(path, topics):
    """Each topic holds pictures, JPEG bytes or depth arrays."""
    is_ros1 = path.suffix == ".bag" or path.name == "ros1.mcap"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    types, serialize = store.types, store.serialize_ros1 if is_ros1 else store.serialize_cdr

    def message(number, content):
        stamp = types["builtin_interfaces/msg/Time"](1000 + number, 500_000_000)
        header = types["std_msgs/msg/Header"](*[number] * is_ros1, stamp, "camera")
        if isinstance(content, bytes):
            return types[COMPRESSED](header, "jpeg", np.frombuffer(content, np.uint8))
        pixels = np.asarray(content)
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, 6)))
        encoding = "rgb8" if pixels.ndim == 3 else "16UC1"
        return types[RAW](header, *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel())

    recorded = {
        (topic, kind := COMPRESSED if isinstance(contents[0], bytes) else RAW): [
            bytes(serialize(message(*pair), kind)) for pair in enumerate(contents)
        ]
        for topic, contents in topics.items()
    }
    if path.suffix == ".mcap":
        with path.open("wb") as file:
            writer = McapWriter(file)
            writer.start("ros1" if is_ros1 else "ros2")
            for (topic, kind), contents in recorded.items():
                schema = writer.register_schema(
                    kind.replace("/msg", "") if is_ros1 else kind, "", b""
                )
                channel = writer.register_channel(topic, "ros1" if is_ros1 else "cdr", schema)
                for number, content in enumerate(contents):
                    writer.add_message(channel, number * 10**8, content, number * 10**8)
            writer.finish()
        return path
    if is_ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(
            path, version=8, storage_plugin=rosbag2.StoragePlugin[path.name.upper()]
        )
    with writer:
        for (topic, kind), contents in recorded.items():
            connection = writer.add_connection(topic, kind, typestore=store)
            for number, content in enumerate(contents):
                writer.write(connection, number * 10**8, content)
    return path


@pytest.fixture(scope="module")
def tabletop(data):
    return [read_picture(path) for path in sorted(data.glob("tabletop/pool/*"))[:3]]


@pytest.mark.parametrize("name", ["a.bag", "sqlite3", "mcap", "ros1.mcap", "ros2.mcap"])
def test_every_kind_of_bag_gives_its_colour_frames(tmp_path, tabletop, name):
    topics = {
        "/camera/colour": tabletop,
        "/camera/colour/compressed": list(map(to_jpeg, tabletop)),
        "/camera/depth": [np.ones((4, 4), np.uint16)],
    }
    bag = write_bag(tmp_path / name, topics)
    frames = list(open_source(bag, Progress()).frames)
    assert [frame.picture.tobytes() for frame in frames] == [p.tobytes() for p in tabletop]
    assert [frame.time for frame in frames] == [1000.5, 1001.5, 1002.5]
    assert len(list(open_source(bag, Progress(), topic="camera/colour/compressed").frames)) == 3


def test_teach_and_find_with_a_bag_of_two_cameras(models, tabletop, tmp_path):
    sideways = [picture.rotate(90, expand=True) for picture in tabletop]
    bag = write_bag(tmp_path / "a.bag", {"/head": tabletop, "/wrist": sideways})
    assert "/head, /wrist" in refusal("find", "box", "--source", bag)
    assert "/head, /wrist" in refusal("find", "box", "--source", bag, "--topic", "/foot")
    lesson = ("run", "--task", "t", "--objects", "part 7", "--budget", 1, "--source", bag)
    asked = events(*lesson, "--topic", "/head", typed="y\n")[1]
    results = events("find", "--source", bag, "--topic", "/wrist", "--rotate", 90)
    assert len(results) == 3
    assert np.allclose(results[0]["objects"][0]["box"], asked["box"], atol=12)


def test_a_bag_that_lost_its_metadata(tmp_path, demo):
    bag = write_bag(tmp_path / "sqlite3", {"/camera": demo[:2]})
    assert open_source(bag / "metadata.yaml", Progress()).count == 2
    (bag / "metadata.yaml").unlink()
    assert len(list(open_source(bag, Progress()).frames)) == 2


def test_a_long_bag_is_sampled_and_a_cut_one_is_named(tmp_path, demo):
    bag = write_bag(tmp_path / "ros2.mcap", {"/camera": [demo[0].resize((32, 24))] * 100})
    assert len(list(open_source(bag, notes := Notes(), sampled=True).frames)) == 20
    assert "one in every 5" in notes.messages[0]
    bag.write_bytes(bag.read_bytes()[:-100])
    with pytest.raises(SourceError, match="mcap recover"):
        open_source(bag, Progress())


RED, GREEN, BLUE, Y, U, V = 200, 100, 50, 122, 91, 175
ROWS = {
    "rgb8": [[RED, GREEN, BLUE] * 16],
    "BGR8": [[BLUE, GREEN, RED] * 16],
    "rgba8": [[RED, GREEN, BLUE, 0] * 16],
    "bgra8": [[BLUE, GREEN, RED, 0] * 16],
    "rgb16": [[0, RED, 0, GREEN, 0, BLUE] * 16],
    "yuv422": [[U, Y, V, Y] * 8],
    "yuv422_yuy2": [[Y, U, Y, V] * 8],
    "bayer_rggb8": [[RED, GREEN] * 8, [GREEN, BLUE] * 8],
    "bayer_gbrg8": [[GREEN, BLUE] * 8, [RED, GREEN] * 8],
    "bayer_bggr16": [[0, BLUE, 0, GREEN] * 8, [0, GREEN, 0, RED] * 8],
    "nv12": [[Y] * 16] * 8 + [[U, V] * 8] * 4,
    "nv21": [[Y] * 16] * 8 + [[V, U] * 8] * 4,
    "mono8": [[GREEN] * 16],
    "mono16": [[0, GREEN] * 16],
}


@pytest.mark.parametrize("encoding", ROWS)
@pytest.mark.parametrize("padding", [0, 5])
def test_each_encoding(encoding, padding):
    rows = np.array(ROWS[encoding] * max(8 // len(ROWS[encoding]), 1), np.uint8)
    data = np.pad(rows, ((0, 0), (0, padding))).tobytes()
    step = padding and rows.shape[1] + padding
    fields = {"encoding": encoding, "width": 16, "height": 8, "is_bigendian": 0, "step": step}
    picture = picture_of(SimpleNamespace(**fields, data=data + b"surplus"))
    expected = [GREEN] * 3 if "mono" in encoding else [RED, GREEN, BLUE]
    assert np.abs(np.asarray(picture) - np.array(expected)).max() <= 4
    with pytest.raises(SourceError, match="cut short"):
        picture_of(SimpleNamespace(**fields, data=data[:50]))
