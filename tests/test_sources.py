import struct
import sys
import time

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from robot_tral import Progress, SourceError
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.sources import open_source
from robot_tral.sources.cameras import is_colour
from support import Notes, events, name_at, refusal, robot_tral, write_video
from teacher import ROBOT_TRAL


def greys(count):
    return [Image.new("RGB", (64, 48), (index % 256,) * 3) for index in range(count)]


def test_a_folder_is_read_in_counting_order_past_strays_and_broken_files(demo, tmp_path):
    (tmp_path / "café 1").mkdir()
    for name in ("café 1/frame10.JPG", "café 1/frame2.png", "z.webp"):
        demo[0].save(tmp_path / name)
    for name in (".DS_Store", "._z.jpg", "Thumbs.db", "broken.jpg"):
        (tmp_path / name).write_text("stray")
    (tmp_path / "loop").symlink_to(tmp_path)
    notes = Notes()
    names = [
        frame.name.removeprefix(f"{tmp_path}/") for frame in open_source(tmp_path, notes).frames
    ]
    assert names == ["café 1/frame2.png", "café 1/frame10.JPG", "z.webp"]
    (note,) = notes.messages
    assert "broken.jpg" in note


def test_boxes_are_in_pixels_of_the_upright_photo(robot, demo, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    demo[0].rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    (result,) = robot.find("bowl", source=tmp_path / "phone.jpg")
    assert [name_at(found.box) for found in result.objects] == ["bowl"]


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK", "I;16"])
def test_other_pixel_formats_give_the_same_picture(demo, tmp_path, mode):
    grey = np.asarray(demo[0].convert("L"))
    deep = Image.fromarray(grey.astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.fromarray(grey).convert(mode)).save(tmp_path / "a.tiff")
    assert np.array_equal(read_picture(tmp_path / "a.tiff"), np.dstack([grey] * 3))


@pytest.mark.parametrize("name", ["IMG 1.HEIC", "b.avif", "c.WEBP"])
def test_phone_formats_are_upright(demo, tmp_path, name):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    demo[0].rotate(90, expand=True).save(tmp_path / name, exif=exif.tobytes(), quality=90)
    (frame,) = open_source(tmp_path, Progress()).frames
    assert np.abs(np.asarray(frame.picture, int) - demo[0]).mean() < 3


def test_portrait_phone_video_is_upright(demo, tmp_path):
    video = write_video(tmp_path / "IMG_1.MOV", [demo[0].rotate(90, expand=True)] * 2)
    content = video.read_bytes()
    at = content.index(b"tkhd") + 44
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    video.write_bytes(content[:at] + quarter_turn + content[at + 36 :])
    frame = next(open_source(video, Progress()).frames)
    assert np.abs(np.asarray(frame.picture, int) - demo[0]).mean() < 4


def test_a_huge_picture_is_refused_under_a_memory_cap(models, tmp_path):
    Image.new("1", (13_000, 13_000)).save(tmp_path / "huge.png")
    capped = ("prlimit", f"--data={2**29}", ROBOT_TRAL)
    line = refusal("run", "--task", "t", "--source", tmp_path / "huge.png", program=capped)
    assert "120 megapixels" in line


def test_a_picture_that_does_not_fit_in_memory_is_refused(models, tmp_path):
    Image.new("RGBA", (10_900, 10_900)).save(tmp_path / "big.png", compress_level=1)
    capped = ("prlimit", f"--data={2**30}", ROBOT_TRAL)
    line = refusal("run", "--task", "t", "--source", tmp_path / "big.png", program=capped)
    assert "big.png does not fit in the free memory" in line


def test_lack_of_memory_anywhere_is_one_line():
    script = (
        "from robot_cli.app import app, main;app.command('grow')(lambda: bytearray(2**60));main()"
    )
    assert "not enough free memory" in refusal("grow", program=(sys.executable, "-c", script))


@pytest.mark.parametrize("name", ["panorama.png", "read by FFmpeg"])
def test_a_picture_too_wide_for_jpeg_is_refused(tmp_path, name):
    Image.new("1", (70_000, 800)).save(tmp_path / name, "PNG")
    with pytest.raises(SourceError, match=r"70000x800.*65,500 pixels"):
        next(open_source(tmp_path / name, Progress()).frames)


def redirected(redirection):
    return ("sh", "-c", f'exec "$@" {redirection}', "sh", ROBOT_TRAL)


@pytest.mark.parametrize(
    ("redirection", "options"), [("<&-", ["--json"]), ("<&-", []), ("0>/dev/null", ["--json"])]
)
def test_teaching_with_standard_input_closed_is_refused(models, table, redirection, options):
    lesson = ("--task", "t", "--objects", "bowl,cup", "--source", table, "--whole-frame")
    line = refusal("run", *lesson, *options, program=redirected(redirection))
    assert "Standard input is closed" in line


def test_a_closed_stream_stops_only_a_command_that_uses_it():
    assert robot_tral("--version", program=redirected("<&- 2>&-")).stdout
    for command in (["--version"], ["--help"], ["memory", "list", "--json"]):
        assert "Standard output is closed" in refusal(*command, program=redirected(">&-"))
    assert "No space" in refusal("--version", program=redirected(">/dev/full"))
    done = robot_tral("find", "--json", program=redirected("2>&-"), check=False)
    assert (done.returncode, done.stdout) == (1, "")


@given(st.integers(0, 2000), st.binary(max_size=8))
def test_a_corrupted_picture_is_read_or_refused(place, noise):
    jpeg = to_jpeg(Image.effect_mandelbrot((48, 48), (-2, -1, 1, 1), 20).convert("RGB"))
    try:
        assert read_picture(jpeg[:place] + noise + jpeg[place + 50 :]).mode == "RGB"
    except SourceError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("frame", [np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8), ["a.jpg"]])
def test_what_is_not_a_frame_is_refused(frame):
    with pytest.raises(SourceError):
        list(open_source(frame, Progress()).frames)


@pytest.mark.parametrize(("count", "rate", "stride"), [(100, 10, 5), (2400, 1, 12)])
def test_a_long_recording_is_sampled_and_says_so(tmp_path, count, rate, stride):
    video, notes = write_video(tmp_path / "long: take#1.mp4", greys(count), rate), Notes()
    frames = list(open_source(video, notes, sampled=True).frames)
    assert [frame.name for frame in frames] == [f"{video}#{n}" for n in range(0, count, stride)]
    assert abs(frames[7].picture.getpixel((9, 9))[0] - 7 * stride) <= 2
    assert f"one in every {stride}" in notes.messages[0]


def test_find_reports_every_frame_of_a_video(models, demo, tmp_path):
    video = write_video(tmp_path / "pan.mp4", [demo[0]] * 10 + [demo[1]] * 10)
    results = events("find", "bowl", "--source", video)
    assert [len(result["objects"]) for result in results] == [1] * 20
    assert results[0]["objects"][0]["box"][0] - results[-1]["objects"][0]["box"][0] > 25


def test_a_slow_reader_gets_the_newest_frame(stream, demo):
    numbers = []
    for frame in open_source(stream([demo[0]] * 100), Progress()).frames:
        numbers.append(int(frame.name.rpartition("#")[2]))
        time.sleep(0.3)
    assert numbers[-1] == 99
    assert len(numbers) < 30


def test_a_live_source_is_asked_about_as_it_goes(models, stream, demo):
    endless = stream(demo[0] for _ in range(30_000))
    done = robot_tral(
        "run",
        "--task",
        "t",
        "--objects",
        "bowl",
        "--source",
        endless,
        "--budget",
        3,
        typed="y\nx\nx\n",
    )
    assert "3/3" in done.stdout
    assert "holds 3 answers" in done.stdout


def test_depth_and_infrared_nodes_are_not_colour_cameras():
    assert is_colour(["MJPG", "YUYV"])
    assert not any(map(is_colour, [[], ["Z16 "], ["GREY"], ["GREY", "UYVY", "Y8I ", "Y12I"]]))
