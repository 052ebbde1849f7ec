"""Live sources with the real parts: an RTSP server, a web server and GStreamer, on loopback."""

import functools
import http.server
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
import zipfile
from contextlib import ExitStack, closing, contextmanager, suppress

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
    call,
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


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


class RtspCamera:
    def __init__(self, folder, picture, key_frame_interval=5, certificate=None):
        self._address, self._interval = free_address(), key_frame_interval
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
        if certificate:
            settings["rtspEncryption"], settings["rtspsAddress"] = "optional", free_address()
            settings["rtspServerCert"] = settings["rtspServerKey"] = str(certificate)
            self.url = f"rtsps://viewer:{PASSWORD}@{settings['rtspsAddress']}/camera"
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
                coding = {"tune": "zerolatency", "preset": "ultrafast", "crf": "15"}
                coding["g"] = str(self._interval)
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


def test_rtsp_starts_at_a_key_frame_that_is_17_seconds_away(tmp_path, demo):
    require(shutil.which("mediamtx"), "needs mediamtx")
    with (
        closing(RtspCamera(tmp_path, demo[0], key_frame_interval=18 * RATE)) as camera,
        closing(open_source(camera.url, notes := Notes())) as source,
    ):
        assert number_of(next(source.frames).picture) > 18 * RATE
    assert "key frame" in notes.messages[0]


@given(st.text("Zq@:/#?%&= ", min_size=1).map(lambda text: f"Zq{text}Zq"))
def test_no_password_survives(password):
    for text in (
        f"rtsp://me:{password}@camera/live",
        f"rtsp:/me:{password}@camera/live",
        "rtsp://me:12/Zq@camera/live",
        f"http://camera:80/video?user=me@example.com&auth={password}",
        f"http://me:{password}@camera/video?{password}",
        f"http://camera?{password}",
        f"http://camera/video#{password}",
        f"http://camera/video;session={password}",
        f"rtsp://camera:554/user=me&password={password}&channel=1",
    ):
        name = without_passwords(f"{text}#7")
        assert "Zq" not in name
        assert name.endswith("#7")
        assert without_passwords(name) == name
    pipeline = f'rtspsrc location="rtsp://me:{password}@camera/live" user-pw="{password}" ! queue'
    assert "Zq" not in without_passwords(pipeline)


@pytest.mark.parametrize(
    "name",
    [
        *("/data/key=1/what?a=b.jpg", "12:30@home.jpg", "token=2.png", "long: take#1.mp4#20"),
        *("demo#3", "csi:0#1", "/dev/video0#5", "rtsp://[::1]:554/live.sdp#9", "http://cam/a/b#0"),
    ],
)
def test_a_name_without_secrets_is_unchanged(name):
    assert without_passwords(name) == name


@pytest.mark.parametrize(
    "source",
    [
        "viewer:Zq@camera/live",
        "camera/video?Zq",
        "rtsp:/viewer:Zq@camera/live?Zq",
        "rtmp://camera/live/Zq",
        "rtspsrc user-pw=Zq location=rtsp://camera/live",
    ],
)
def test_a_mistyped_address_is_refused_without_its_secret(source):
    with pytest.raises(SourceError) as refused:
        open_source(source, Progress())
    assert "Zq" not in str(refused.value)


@contextmanager
def web_server(tmp_path, demo, certificate=None):
    """Yields its address, and the paths that were asked for."""
    requested = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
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
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}", requested
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def web(tmp_path, demo):
    with web_server(tmp_path, demo) as (address, _):
        yield address


def test_http_serves_a_camera_or_a_file(web, demo, tmp_path):
    with closing(open_source(f"{web}/live?key=1", Progress())) as source:
        frame = next(source.frames)
        assert source.is_live
        assert (frame.name.partition("#")[0], frame.size) == (f"{web}/live", (640, 480))
    write_video(tmp_path / "clip.mkv", demo[:4])
    assert len(list(open_source(f"{web}/clip.mkv", Progress()).frames)) == 4
    with pytest.raises(SourceError, match="404"):
        open_source(f"{web}/absent", Progress())


@pytest.mark.parametrize("login", ["", f"viewer:{PASSWORD}@"])
@pytest.mark.parametrize("query", ["?user=a@{host}&auth=Zq", "?pwd=Zq@{host}", "?Zq", ";id=Zq"])
def test_a_query_reaches_the_server_and_no_name(tmp_path, demo, login, query):
    with web_server(tmp_path, demo) as (address, requested):
        host = address.removeprefix("http://")
        path = f"/live{query.format(host=host)}"
        with closing(open_source(f"http://{login}{host}{path}#Zq", Progress())) as source:
            name = next(source.frames).name.partition("#")[0]
    assert set(requested) == {path}
    assert name == ("http://***" if login and "@" in query else f"{address}/live")


def test_a_secret_is_in_no_output_memory_lesson_or_file_name(models, web, demo, tmp_path, memory):
    secret = "Winter2026x"
    write_video(tmp_path / "clip.mkv", demo[:1])
    source = ("--source", f"{web}/clip.mkv?user=a@example.com&auth={secret}", "--whole-frame")
    runs = [
        robot_tral(
            "run", "--task", "t", "--objects", "bowl,cup", "--json", *source, typed="bowl\n"
        ),
        robot_tral("find", "--save", tmp_path / "saved", *source),
        robot_tral("memory", "export", tmp_path / "lesson.zip"),
        robot_tral("memory", "import", f"{web}/lesson.zip?{secret}", check=False),
    ]
    assert f"{web}/clip.mkv#0" in runs[1].stdout
    assert secret not in "".join(run.stdout + run.stderr for run in runs)
    assert [path.name for path in (tmp_path / "saved").iterdir()] == ["clip-000000.found.jpg"]
    with zipfile.ZipFile(tmp_path / "lesson.zip") as lesson:
        contents = [lesson.read(name) for name in lesson.namelist()]
    contents += [path.read_bytes() for path in memory.rglob("*") if path.is_file()]
    assert b"clip.mkv#0" in b"".join(contents)
    assert secret.encode() not in b"".join(contents)


def self_signed(path, address):
    """One PEM file with a key and a certificate for an IP address."""
    require(shutil.which("openssl"), "needs openssl")
    subject = ("-subj", f"/CN={path.stem}", "-addext", f"subjectAltName=IP:{address}")
    pem = call("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "-", *subject)
    path.write_text(pem)
    return path


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_tls_needs_a_trusted_certificate(scheme, tmp_path, demo, monkeypatch):
    certificate = self_signed(tmp_path / "camera.pem", "127.0.0.1")

    def first_frame(url):
        with closing(open_source(url, Progress())) as source:
            return next(source.frames)

    with ExitStack() as servers:
        if scheme == "https":
            url = f"{servers.enter_context(web_server(tmp_path, demo, certificate))[0]}/live"
        else:
            require(shutil.which("mediamtx"), "needs mediamtx")
            url = servers.enter_context(closing(RtspCamera(tmp_path, demo[0], 5, certificate))).url
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        with pytest.raises(SourceError, match=r"not trusted: self.signed.*SSL_CERT_FILE"):
            first_frame(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        with pytest.raises(SourceError, match=r"no certificates in .*absent.pem"):
            first_frame(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert first_frame(url).size == (640, 480)


def test_a_trusted_certificate_for_another_address_is_refused(tmp_path, demo, monkeypatch):
    certificate = self_signed(tmp_path / "other.pem", "127.0.0.2")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with web_server(tmp_path, demo, certificate) as (address, requested):
        with pytest.raises(SourceError, match="mismatch"):
            open_source(f"{address}/live", Progress())
        assert not requested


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


@pytest.mark.parametrize(
    "pipeline",
    ["rtspsrc extra-headers=Zq:Zq", "nosuch://camera/live?Zq", "queue ! nosuch://a?b@Zq"],
)
def test_a_pipeline_is_refused_without_its_secret(gstreamer, pipeline):
    with pytest.raises(SourceError, match=r"extra-headers|nosuch") as refused:
        next(open_source(f"gst:{pipeline}", Progress()).frames)
    assert "Zq" not in str(refused.value)


def test_find_through_gstreamer(gstreamer, models, table):
    pipeline = f'gst:filesrc location="{table}" ! pngdec ! imagefreeze num-buffers=20'
    results = events("find", "bowl", "--source", pipeline)
    assert {name_at(result["objects"][0]["box"]) for result in results} == {"bowl"}
    assert 'no element "nosuchsrc"' in refusal("find", "bowl", "--source", "gst:nosuchsrc")


@pytest.mark.skipif(os.access("/etc/nv_tegra_release", os.F_OK), reason="this is a Jetson")
def test_csi_needs_a_jetson(gstreamer, models):
    assert "nvarguscamerasrc" in robot_tral("find", "cup", "--source", "csi:1", check=False).stderr
