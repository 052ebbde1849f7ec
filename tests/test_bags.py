"""Bags as ROS 1, ROS 2 and Foxglove write them, and image messages in each encoding."""

import io
import struct
from contextlib import nullcontext
from fractions import Fraction
from itertools import takewhile
from operator import not_
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from bag_support import (
    COMPRESSED,
    FFMPEG,
    FOXGLOVE,
    depth_topics,
    packet_message,
    raw_message,
    tf_message,
    write_bag,
)
from robot_tral import Pose, Progress, SourceError
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.sources import open_source
from robot_tral.sources.messages import picture_of
from support import Notes, events, refusal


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
    bag = write_bag(tmp_path / "a.bag", {"/head": tabletop[:1], "/wrist": sideways})
    assert "/head, /wrist" in refusal("find", "box", "--source", bag)
    assert "/head, /wrist" in refusal("find", "box", "--source", bag, "--topic", "/foot")
    lesson = ("run", "--task", "t", "--objects", "part 7", "--budget", 1, "--source", bag)
    asked = events(*lesson, "--topic", "/head", typed="y\n")[1]
    results = events("find", "--source", bag, "--topic", "/wrist", "--rotate", 90)
    assert len(results) == 3
    assert np.allclose(results[0]["objects"][0]["box"], asked["box"], atol=12)


def noise(count, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (count, 48, 64, 3), np.uint8)
    return list(map(Image.fromarray, pixels))


def read(source, **options):
    """Returns the frames, and the notes."""
    return list(open_source(source, notes := Notes(), **options).frames), notes.messages


def pictures(source, **options):
    return [frame.picture for frame in read(source, **options)[0]]


def test_a_long_bag_is_sampled(tmp_path):
    frames, notes = read(write_bag(tmp_path / "ros2.mcap", {"/camera": noise(100)}), sampled=True)
    assert len(frames) == 20
    assert "one in every 5" in notes[0]


@pytest.mark.parametrize("name", ["a.bag", "lz4.bag", "bz2.bag", "sqlite3", "ros2.mcap"])
def test_a_bag_that_was_cut_off_gives_its_frames_up_to_the_cut(tmp_path, name):
    front = noise(60)
    bag = write_bag(tmp_path / name, {"/front": front, "/rear": noise(60, 1)})
    file = next(bag.glob("*.db3")) if bag.is_dir() else bag
    content = file.read_bytes()
    file = file.rename(file.with_name(file.name.replace(".bag", ".bag.active")))
    counts = []
    for share in (0.3, 0.6, 0.9):
        file.write_bytes(content[: int(share * len(content))])
        frames, notes = read(bag if bag.is_dir() else file, topic="front")
        assert [frame.picture for frame in frames] == front[: len(frames)]
        assert ["cut off" in note for note in notes] == [True]
        counts.append(len(frames))
    assert 10 < counts[0] < counts[1] < counts[2] > 45
    file.write_bytes(content[:40])
    with pytest.raises(SourceError, match="cannot be read as a bag"):
        read(file)


@pytest.mark.parametrize("suffix", [".bag", ".mcap", ".db3"])
def test_a_split_recording_is_read_in_order_whatever_its_metadata(tmp_path, suffix):
    (folder := tmp_path / "drive").mkdir()
    frames = noise(6)
    for number, part in ((2, frames[:2]), (9, frames[2:4]), (10, frames[4:])):
        made = write_bag(
            tmp_path / str(number) / ("sqlite3" if suffix == ".db3" else f"a{suffix}"),
            {"/camera": part},
        )
        file = next(made.glob("*.db3")) if made.is_dir() else made
        file.rename(folder / f"drive_{number}{suffix}")
    (folder / f"drive_11{suffix}").touch()  # The recorder crashed as it began this one.
    assert pictures(folder) == frames
    (folder / f"other{suffix}").touch()
    with pytest.raises(SourceError, match="several recordings"):
        read(folder)
    (folder / "metadata.yaml").write_text('rosbag2_bagfile_information:\n  storage_identifier: ""')
    assert pictures(folder / "metadata.yaml") == frames


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_zstd(tmp_path, storage, mode):
    bag = write_bag(tmp_path / storage, {"/camera": (frames := noise(3))}, zstd=mode)
    (file,) = bag.glob(f"{storage}.*")
    assert pictures(bag) == pictures(file) == frames


@pytest.mark.parametrize("kind", [COMPRESSED, FOXGLOVE, FFMPEG])
@pytest.mark.parametrize(("encoder", "name"), [("libx264", "h264"), ("libx265", "h265")])
def test_video_packets_in_a_bag_that_begins_between_key_frames(tmp_path, kind, encoder, name):
    codec = av.CodecContext.create(encoder, "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 64, "yuv420p", Fraction(1, 10)
    settings = "keyint=4:min-keyint=4:bframes=0:scenecut=0:repeat-headers=1"
    codec.options = {f"{encoder[3:]}-params": settings}
    shades = (Image.new("RGB", (64, 64), (20 * number,) * 3) for number in range(12))
    packets = [
        p for each in (*map(av.VideoFrame.from_image, shades), None) for p in codec.encode(each)
    ]
    label = encoder if kind == FFMPEG else name
    messages = [packet_message(kind, label, bytes(packet)) for packet in packets[2:]]
    frames, _ = read(write_bag(tmp_path / "mcap", {"/camera/video": messages}))
    assert [round(frame.picture.getpixel((9, 9))[0] / 20) for frame in frames] == [*range(4, 12)]
    assert frames[0].time == 1002.5


def test_reordered_packets_give_frames_in_order_of_time(tmp_path):
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 64, "yuv420p", Fraction(1, 10)
    codec.options = {"x264-params": "bframes=2:b-adapt=0:scenecut=0"}
    shades = [av.VideoFrame.from_image(Image.new("RGB", (64, 64), "grey")) for _ in range(7)]
    packets = [packet for each in (*shades, None) for packet in codec.encode(each)]
    messages = [packet_message(COMPRESSED, "h264", bytes(packet)) for packet in packets]
    frames, notes = read(write_bag(tmp_path / "mcap", {"/camera": messages}))
    assert ([frame.time - 1000.5 for frame in frames], notes) == ([*range(7)], [])


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        ("0_drive_2026_01_02-10_00_00 1_drive_2026_01_02-10_05_00", True),
        ("2026-01-02-10-00-00_0 2026-01-02-10-05-00_1", True),
        ("2026-01-02-10-00-00_0 2026-03-09-17-30-00_0", False),
        ("2026-01-02-10-00-00 2026-03-09-17-30-00", False),
        ("run1 run2", False),
    ],
)
def test_only_the_parts_of_one_recording_are_joined(tmp_path, names, is_one):
    for name in names.split():
        write_bag(tmp_path / f"{name}.bag", {"/camera": noise(1)})
    with nullcontext() if is_one else pytest.raises(SourceError, match="several recordings"):
        assert len(pictures(tmp_path)) == 2


def test_realsense_viewers_bag_gives_its_colour_stream(tmp_path):
    deep, frames = np.full((48, 64), 800, np.uint16), noise(2)
    streams = {
        "/device_0/sensor_0/Depth_0/image/data": [raw_message(deep, "mono16")],
        "/device_0/sensor_0/Infrared_1/image/data": [raw_message(deep.astype(np.uint8), "8UC1")],
        "/device_0/sensor_1/Color_0/image/data": frames,
    }
    bag = write_bag(tmp_path / "a.bag", streams, frame_id="0", appended=bytes(4))
    found, notes = read(bag)
    assert [(frame.picture, frame.depth) for frame in found] == [(each, None) for each in frames]
    assert "not aligned" in notes[0]
    assert len(pictures(bag, topic="/device_0/sensor_0/Infrared_1/image/data")) == 1


def test_zero_stamps_give_way_to_the_bags_own_times(tmp_path):
    topics = {
        "/camera/image": noise(3),
        **depth_topics([np.full((48, 64), n, np.uint16) for n in (1, 2, 3)]),
    }
    frames, _ = read(write_bag(tmp_path / "mcap", topics, is_stamped=False))
    assert [(frame.time, frame.depth.values.max()) for frame in frames] == [
        (7, 1),
        (7.1, 2),
        (7.2, 3),
    ]


@pytest.mark.parametrize("encoding", ["mono16", "16UC1"])
@pytest.mark.parametrize(("gain", "offset"), [(4, 0), (16, 0), (257, 0), (4, 7000), (4, 29300)])
def test_sixteen_bit_infrared_looks_as_eight_bits_do(tmp_path, encoding, gain, offset):
    grey = np.asarray(noise(1)[0])[..., 0].copy()
    grey[0], grey[-4] = 0, 255
    levels = grey.astype(np.uint16) * gain + offset
    levels[8, 8], grey[8, 8] = 65535, 255  # A glint.
    message = raw_message(levels, encoding)
    (picture,) = pictures(write_bag(tmp_path / "a.bag", {"/flir/image_raw": [message]}))
    assert abs(np.asarray(picture)[..., 1].astype(int) - grey).max() <= 2


def rvl(levels):
    """The format as its paper gives it, a number at a time."""
    numbers, previous, left = [], 0, levels.ravel().tolist()
    while left:
        zeros = len(list(takewhile(not_, left)))
        readings = list(takewhile(bool, left[zeros:]))
        numbers += [zeros, len(readings)]
        for reading in readings:
            step, previous = reading - previous, reading
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
        left = left[zeros + len(readings) :]
    octal = (f"{number:o}"[::-1] for number in numbers)
    text = "".join("".join(f"{int(digit) + 8:x}" for digit in own[:-1]) + own[-1] for own in octal)
    words = np.frombuffer(bytes.fromhex(text + "0" * (-len(text) % 8)), ">u4")
    return struct.pack("<II", *levels.shape[::-1]) + words.astype("<u4").tobytes()


def png(levels):
    Image.fromarray(levels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a.bag", "sqlite3", "ros2.mcap"])
def test_depth_in_each_form_with_an_interpolated_pose(tmp_path, name):
    random = np.random.default_rng(0)
    millimetres = (random.integers(400, 4000, (48, 64)) * (random.random((48, 64)) > 0.3)).astype(
        "u2"
    )
    inverse = (
        np.where(millimetres, 10100e3 / np.maximum(millimetres, 1) - 1009, 0).round().astype("u2")
    )
    header = struct.pack("<iff", 0, 10100, -1009)
    forms = [
        millimetres,
        raw_message(millimetres.astype(np.float32) / 1000, "32FC1"),
        packet_message(COMPRESSED, "16UC1; compressedDepth", header + png(millimetres)),
        packet_message(COMPRESSED, "16UC1; compressedDepth rvl", header + rvl(millimetres)),
        packet_message(COMPRESSED, "32FC1; compressedDepth png", header + png(inverse)),
    ]
    quarter_turn = (0, 0, 0.5**0.5, 0.5**0.5)
    tf = {
        "/tf_static": [tf_message("base", "camera", Pose((1, 0, 0)))],
        "/tf": [
            tf_message("/map", "base", Pose((0, 0, 0))),
            None,
            tf_message("/map", "base", Pose((0, 4, 0), quarter_turn)),
        ],
    }
    for number, form in enumerate(forms):
        topics = {"/camera/image": noise(4), **depth_topics([form] * 4), **tf}
        frames, notes = read(write_bag(tmp_path / str(number) / name, topics))
        metres = frames[1].depth.values / (1000 if frames[1].depth.values.dtype.kind == "u" else 1)
        assert np.allclose(metres, millimetres / 1000, atol=0.002)
        assert np.allclose(frames[1].pose.position, (0.5**0.5, 2 + 0.5**0.5, 0))
        assert (frames[3].pose, len(notes)) == (None, 1)


def test_odometry_is_no_map_unless_it_is_chosen(tmp_path):
    topics = {"/camera/image": noise(1), **depth_topics([np.ones((48, 64), np.uint16)])}
    bag = write_bag(
        tmp_path / "mcap", topics | {"/tf": [tf_message("odom", "camera", Pose((1, 2, 3)))]}
    )
    (frame,), (note,) = read(bag)
    assert frame.pose is None
    assert note.endswith("--map-frame with one of: odom")
    assert read(bag, map_frame="odom")[0][0].pose == Pose((1, 2, 3), frame_id="odom")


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
