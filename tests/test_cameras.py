"""USB, CSI and ROS cameras, with stand-ins for the hardware."""

import json
import os
import shutil
import sys
from contextlib import closing

import pytest
from PIL import Image

from robot_tral import Progress, SourceError
from robot_tral.sources import open_source
from support import ROOT, call, require
from test_ros import in_ros  # noqa: F401

RED, GREY = (200, 30, 30), (130, 130, 130)
# A reader so slow that the camera is unplugged between a frame's arrival and its conversion.
READER = """
import json, sys, time
from robot_tral import Progress
from robot_tral.sources import open_source

notes, colours, progress = [], [], Progress()
progress.note = notes.append
source = open_source(sys.argv[1], progress)
for _ in range(5):
    colours.append(next(source.frames).picture.getpixel((32, 24)))
    time.sleep(0.4)
source.close()
print(json.dumps([colours, notes]))
"""


@pytest.fixture(scope="module")
def usb_camera(tmp_path_factory):
    """Returns a function that reads five frames, and gives their colours and the notes."""
    require(shutil.which("gcc"), "needs gcc")
    folder = tmp_path_factory.mktemp("usb")
    call("gcc", "-shared", "-fPIC", "-o", folder / "camera.so", ROOT / "tests/usb_camera.c")
    (folder / "video0").symlink_to("/dev/zero")
    Image.new("RGB", (64, 48), RED).save(folder / "red.jpg")

    def read(pixel_format, script):
        settings = (
            *(f"LD_PRELOAD={folder}/camera.so", f"CAMERA_JPEG={folder}/red.jpg"),
            *(f"CAMERA_FORMAT={pixel_format}", f"CAMERA_SCRIPT={script}"),
        )
        reader = (sys.executable, "-c", READER, folder / "video0")
        return json.loads(call("env", *settings, *reader, timeout=120))

    return read


@pytest.mark.parametrize(("pixel_format", "colour"), [("YUYV", GREY), ("MJPG", RED)])
@pytest.mark.parametrize("script", ["", "bbgb", "ggggggggu"])
def test_a_usb_camera_keeps_its_format_through_bad_buffers_and_unplugging(
    usb_camera, pixel_format, colour, script
):
    colours, notes = usb_camera(pixel_format, script)
    assert colours == [pytest.approx(colour, abs=4)] * 5
    assert ("No such device" in str(notes)) == ("u" in script)
    assert not notes or "is back" in notes[-1]


@pytest.mark.parametrize("source", ["csi:0", "gst:nvarguscamerasrc ! nvvidconv"])
def test_a_csi_fault_gives_the_cause_that_argus_printed(tmp_path, monkeypatch, source):
    log = (
        "Setting pipeline to PLAYING ...\n"
        "Error generated. /build/gstnvarguscamerasrc.cpp, execute:751 No cameras available\n"
        'Got EOS from element "pipeline0".'
    )
    launcher = tmp_path / "gst-launch-1.0"
    launcher.write_text(f"#!/bin/sh\necho '{log}'\n")
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(SourceError, match=r"\(No cameras available\).*nvargus-daemon.*jetson-io"):
        next(open_source(source, Progress()).frames)


def test_closing_a_pipeline_lets_its_source_release_the_camera(tmp_path, monkeypatch):
    require(shutil.which("gst-launch-1.0"), "needs GStreamer")
    monkeypatch.setenv("GST_DEBUG", "GST_STATES:4")
    monkeypatch.setenv("GST_DEBUG_FILE", str(tmp_path / "log"))
    pipeline = "videotestsrc name=camera is-live=true ! video/x-raw,width=1280,height=720"
    with closing(open_source(pipeline, Progress())) as source:
        next(source.frames)
    lines = (tmp_path / "log").read_text().splitlines()
    assert [line for line in lines if "<camera>" in line and "change to NULL" in line]


@pytest.mark.install
@pytest.mark.parametrize("scenario", ["intrinsics", "late_depth", "simulated_time"])
def test_ros_camera(in_ros, scenario):  # noqa: F811
    script = ROOT / "tests/ros_camera_scenarios.py"
    assert call(*in_ros[:-1], script, scenario, timeout=200).endswith("passed\n")
