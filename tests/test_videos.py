"""Videos as cameras and recorders leave them, and labels in any script."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from robot_tral import Box, Found, Result, SourceError, draw_result
from robot_tral.lettering import _system_font
from robot_tral.sources import open_source
from robot_tral.sources.frame import Frame
from support import Notes


def write(path, codec="libx264", count=60, start=0, pixel_shape=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, width=64, height=48)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if pixel_shape:
            stream.codec_context.sample_aspect_ratio = pixel_shape
        for number in (*range(count), None):
            frame = None
            if number is not None:
                frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), (4 * number,) * 3))
                frame.pts = 30 * start + number
            container.mux(stream.encode(frame))
    return path


def read(source, **options):
    return list(open_source(source, notes := Notes(), **options).frames), notes.messages


@pytest.mark.parametrize(("name", "start"), [("a.h264", 0), ("a.ts", 3600), ("a.mkv", 5)])
def test_every_container_is_sampled_and_timed_as_mp4_is(tmp_path, name, start):
    frames, _ = read(write(tmp_path / name, start=start), sampled=True)
    assert np.allclose([frame.time for frame in frames], [0, 0.5, 1, 1.5], atol=0.002)


def test_joined_transport_streams_keep_a_steady_clock(tmp_path):
    parts = (write(tmp_path / "part.ts", start=start).read_bytes() for start in (3600, 10))
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames, _ = read(path, sampled=True)
    assert np.allclose([frame.time for frame in frames], np.arange(8) / 2, atol=0.05)


def test_a_video_that_ends_early_says_so(tmp_path):
    path = write(tmp_path / "a.mkv", "mjpeg", start=5)
    assert not read(path)[1]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "ends after" in read(path)[1][-1]


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_a_bad_packet_is_noted_and_skipped(tmp_path, codec):
    with av.open(path := write(tmp_path / "a.mov", codec)) as container:
        packet = list(container.demux(video=0))[25]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(b"\xfe" * packet.size)
    for sampled, least in ((False, 57), (True, 4)):
        frames, notes = read(path, sampled=sampled)
        assert len(frames) >= least
        assert sum("damaged near frame" in note for note in notes) == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_anamorphic_video_gets_its_true_shape(tmp_path, name):
    frames, _ = read(write(tmp_path / name, pixel_shape=Fraction(3, 2)))
    assert frames[0].size == (96, 48)


def test_a_video_among_pictures_is_named(tmp_path):
    write(tmp_path / "CLIP.MP4", count=2)
    with pytest.raises(SourceError, match=r"CLIP\.MP4"):
        read(tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    frames, (note,) = read(tmp_path)
    assert (len(frames), "CLIP.MP4" in note) == (1, True)


@pytest.mark.parametrize("has_fonts", [True, False])
@pytest.mark.parametrize("names", [("plátano", "plítano"), ("банан", "лимон"), ("香蕉", "苹果")])
def test_labels_in_any_script_can_be_told_apart(monkeypatch, names, has_fonts):
    def drawn(name):
        frame = Frame("a", Image.new("RGB", (200, 60)))
        found = Found(name, name, 0.9, Box(5, 30, 50, 50))
        return draw_result(Result("a", (found,), None, 0, frame, None))

    _system_font.cache_clear()
    if not has_fonts:
        monkeypatch.setenv("PATH", "")
    assert drawn(names[0]) != drawn(names[1])  # A missing letter is always the same empty box.
