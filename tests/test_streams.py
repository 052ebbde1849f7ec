"""Live sources with the real parts: an RTSP server, a web server and GStreamer, on loopback."""

import functools
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress

import av
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_tral import Progress, SourceError
from robot_tral.imaging import to_jpeg
from robot_tral.sources import open_source
from robot_tral.sources.passwords import without_passwords
from support import (
    Notes,
    events,
    name_at,
    refusal,
    require,
    robot_tral,
    wait_until,
    write_video,
)

PASSWORD = "s3cr@t#word"
RATE = 10


def numbered(picture, number):
    """The frame's number as 12 bits along the top."""
    pixels = np.array(picture)
    pixels[:8, :96] = 255 * (number >> np.arange(96) // 8 & 1)[:, None]
    return pixels


def number_of(picture):
    return int((np.asarray(picture)[4, 4:96:8, 0] > 127) @ (1 << np.arange(12)))


class RtspCamera:
    def __init__(self, folder, picture):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"rtsp://viewer:{PASSWORD}@{self._address}/camera"
        self.picture, self.number, self._is_over = picture, 0, threading.Event()
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            **{"rtspAddress": self._address, "rtspTransports": ["tcp"], "logLevel": "error"},
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"camera": {}},
        }
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))
        self.start()
        self._filming = threading.Thread(target=self._film)
        self._filming.start()
        wait_until(lambda: self.number > 5)

    def start(self):
        self.server = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def close(self):
        self._is_over.set()
        self.kill()
        self._filming.join()

    def _film(self):
        url, options = f"rtsp://{self._address}/camera", {"rtsp_transport": "tcp"}
        while not self._is_over.wait(0.1):
            with suppress(av.FFmpegError), av.open(url, "w", "rtsp", options) as output:
                coding = {"tune": "zerolatency", "preset": "ultrafast", "g": "5", "crf": "15"}
                stream = output.add_stream("libx264", RATE, coding, width=640, height=480)
                while not self._is_over.wait(1 / RATE):
                    frame = av.VideoFrame.from_ndarray(numbered(self.picture, self.number + 1))
                    output.mux(stream.encode(frame))
                    self.number += 1


@pytest.fixture
def camera(tmp_path, demo):
    require(shutil.which("mediamtx"), "needs mediamtx")
    with closing(RtspCamera(tmp_path, demo[0])) as camera:
        yield camera


def test_a_slow_reader_of_rtsp_keeps_up_through_a_stall_and_a_restart(camera):
    notes = Notes()
    with closing(open_source(camera.url, notes)) as source:
        next(source.frames)
        for _ in range(4):
            time.sleep(0.6)
            newest, frame = camera.number, next(source.frames)
            assert newest - number_of(frame.picture) < 3
        assert frame.dropped > 8
        assert frame.name.startswith("rtsp://127.0.0.1:")
        assert abs(frame.time - time.time()) < 1

        stall = functools.partial(camera.server.send_signal, signal.SIGSTOP)
        go_on = functools.partial(camera.server.send_signal, signal.SIGCONT)
        for break_down, recover in ((stall, go_on), (camera.kill, camera.start)):
            notes.messages.clear()
            before = camera.number
            break_down()
            assert "stalled" in wait_until(lambda: notes.messages, seconds=2)[0]
            time.sleep(2)
            recover()
            assert number_of(next(source.frames).picture) > before
            wait_until(lambda: "is back" in notes.messages[-1])
            assert "s3cr" not in str(notes.messages)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("read ")]


def test_teaching_goes_on_after_the_camera_was_away(robot, camera, demo, memory):
    teaching, asked = robot.teach("cereal breakfast", source=camera.url, budget=6), []
    for question in teaching:
        asked.append(question)
        teaching.answer("x")
        if len(asked) == 5:
            camera.kill()
            camera.picture = demo[11]
            camera.start()
    assert len(asked) == 6
    assert asked[-1].in_view
    assert not any(b"s3cr" in path.read_bytes() for path in memory.glob("*.sqlite"))


def test_a_wrong_password_is_refused_and_not_shown(models, camera):
    line = refusal("find", "bowl", "--source", camera.url.replace("s3cr", "wr0ng"))
    assert "401" in line
    assert "wr0ng" not in line


@given(st.text("Zq@:/#?%&= ", min_size=1).map(lambda text: f"Zq{text}Zq"))
def test_no_password_survives(password):
    plain = password.translate(str.maketrans("", "", " &"))
    for text in (
        f"rtsp://me:{password}@camera/live",
        f"rtsp:/me:{password}@camera/live",
        f"http://camera/video?user=me&pwd={plain.replace('@', '')}",
        f"rtsp://camera/user=me&password={plain.replace('@', '')}&channel=1",
    ):
        assert "Zq" not in without_passwords(text)


@pytest.fixture
def web(tmp_path, demo):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/live"):
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = to_jpeg(demo[0])
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            with suppress(OSError):
                for _ in range(600):
                    self.wfile.write(head + jpeg + b"\r\n")
                    time.sleep(0.05)
            return None

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_http_serves_a_camera_or_a_file(web, demo, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closing(open_source(f"{web}/live?key=1", Progress())) as source:
        frame = next(source.frames)
        assert source.is_live
        assert (frame.name.partition("#")[0], frame.size) == (f"{web}/live", (640, 480))
    write_video(tmp_path / "clip.mkv", demo[:4])
    assert len(list(open_source(f"{web}/clip.mkv", Progress()).frames)) == 4
    with pytest.raises(SourceError, match="404"):
        open_source(f"{web}/absent", Progress())


@pytest.fixture
def gstreamer():
    require(shutil.which("gst-launch-1.0"), "needs GStreamer")


def launchers():
    return [child for child in psutil.Process().children() if child.name().startswith("gst-")]


def test_a_pipeline_of_odd_size_is_restarted_and_released(gstreamer):
    pipeline = (
        "videotestsrc pattern=red is-live=true ! video/x-raw, width=322, height=241 ! appsink"
    )
    with closing(open_source(pipeline, notes := Notes())) as source:
        for fault in (signal.SIGSTOP, signal.SIGKILL):
            frame = next(source.frames)
            assert frame.size == (322, 241)
            assert np.abs(np.asarray(frame.picture) - np.array([255, 0, 0])).max() < 8
            notes.messages.clear()
            launchers()[0].send_signal(fault)
            wait_until(lambda: "is back" in str(notes.messages))
    assert not launchers()


def test_find_through_gstreamer(gstreamer, models, table):
    pipeline = f'gst:filesrc location="{table}" ! pngdec ! imagefreeze num-buffers=20'
    results = events("find", "bowl", "--source", pipeline)
    assert {name_at(result["objects"][0]["box"]) for result in results} == {"bowl"}
    assert 'no element "nosuchsrc"' in refusal("find", "bowl", "--source", "gst:nosuchsrc")


@pytest.mark.skipif(os.access("/etc/nv_tegra_release", os.F_OK), reason="this is a Jetson")
def test_csi_needs_a_jetson(gstreamer, models):
    assert "nvarguscamerasrc" in robot_tral("find", "cup", "--source", "csi:1", check=False).stderr
