"""Read a GStreamer pipeline through the system's own `gst-launch-1.0`. This covers CSI cameras."""

import fcntl
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import partial

from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.imaging import check_size
from robot_tral.progress import Progress
from robot_tral.sources.cameras import JETSON_IO_FIX
from robot_tral.sources.feed import STALL_SECONDS
from robot_tral.sources.frame import Source
from robot_tral.sources.live import TIMEOUTS, BrokenStreamError, Pictures, keep_open
from robot_tral.sources.passwords import without_passwords

_LAUNCHER = "gst-launch-1.0"
_PIPE_BYTES = 1 << 20  # The largest pipe buffer that Linux allows by default.
_LOG_BYTES = 1 << 16  # How much of the end of the launcher's log is kept. By judgement.
_CSI = (
    "nvarguscamerasrc sensor-id={} ! video/x-raw(memory:NVMM),width=1280,height=720,"
    "framerate=30/1 ! nvvidconv ! video/x-raw,format=RGBA"
)
# Four bytes a pixel, so that rows are never padded.
_TAIL = "! videoconvert ! video/x-raw,format=RGBA ! fdsink name=robot_tral sync=true fd={}"
_OWN_SINK = re.compile(r"!\s*(?:appsink|autovideosink|fakesink)\b[^!]*$")
_SIZE = re.compile(
    rb"robot_tral\.GstPad:sink: caps = .*?width=\(int\)(\d+).*?height=\(int\)(\d+)\D"
)
# Argus, a Jetson's camera daemon, reports a fault in a form of its own and then ends the stream.
_FAULT = re.compile(
    r"Error generated\. \S+ \S+:\d+ (.*)"
    r"|^(?:ERROR|WARNING: erroneous pipeline): (?:from element \S+ )?(.*)",
    re.MULTILINE,
)
_CSI_FIX = f"Check its cable, and run `sudo systemctl restart nvargus-daemon`. {JETSON_IO_FIX}"


def from_csi(sensor: int, progress: Progress) -> Source:
    return _open(f"csi:{sensor}", _CSI.format(sensor), _CSI_FIX, progress, may_end=False)


def from_pipeline(pipeline: str, progress: Progress) -> Source:
    fix = f"Try it with {_LAUNCHER}; it must end in raw video."
    if "nvarguscamerasrc" in pipeline:
        fix += f" {_CSI_FIX}"
    may_end = not re.search("rtspsrc|souphttpsrc|nvarguscamerasrc|(rtsp|http)s?://", pipeline)
    return _open("gstreamer", _OWN_SINK.sub("", pipeline), fix, progress, may_end=may_end)


def _open(name: str, pipeline: str, fix: str, progress: Progress, *, may_end: bool) -> Source:
    if shutil.which(_LAUNCHER) is None:
        raise SourceError(
            "GStreamer is not installed. "
            "Run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good"
        )
    try:
        words = shlex.split(pipeline)
    except ValueError as error:
        raise SourceError(f"The pipeline cannot be read ({error}). Check its quotes.") from None
    return keep_open(name, partial(_pictures, words, may_end), fix, progress)


def _pictures(words: list[str], may_end: bool) -> Pictures:
    reading, writing = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(reading, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with subprocess.Popen(
        [_LAUNCHER, "--verbose", "--no-fault", *words, *_TAIL.format(writing).split()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[writing],
        env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
        start_new_session=True,  # Ctrl-C is ours to handle.
        restore_signals=False,  # SIGPIPE stays ignored, so a closed pipe ends it in good order.
    ) as launcher:
        os.close(writing)
        assert launcher.stdout is not None
        try:
            output = _Output(reading, launcher.stdout.fileno())
            yield from output.pictures()
            if launcher.wait() or not may_end:
                raise BrokenStreamError(output.fault() or "the pipeline ended")
        finally:
            # Only SIGINT makes it release the camera. Otherwise Argus may refuse the next user.
            launcher.send_signal(signal.SIGINT)
            os.close(reading)
            with suppress(subprocess.TimeoutExpired):
                launcher.wait(TIMEOUTS.pipeline_stop)
            launcher.kill()


class _Output:
    """Reads the launcher's two pipes: RGBA pixels from one, and the log with their size."""

    def __init__(self, pixels: int, log: int) -> None:
        self._pixels = pixels
        self._log = log
        self.log = b""

    def fault(self) -> str:
        """Return the first error in the log, without any property's value that it quotes, or ""."""
        fault = _FAULT.search(self.log.decode(errors="replace"))
        cause = re.sub(r' to ".*', "", fault[1] or fault[2] or "") if fault else ""
        return without_passwords(cause).rstrip(". ")

    def pictures(self) -> Pictures:
        size = None
        pending = bytearray()
        timeout = TIMEOUTS.pipeline_start
        pipes = [self._log, self._pixels]
        while pipes:
            if not (ready := select.select(pipes, [], [], timeout)[0]):
                raise BrokenStreamError(self.fault() or "no frame came")
            if not (chunk := os.read(ready[0], _PIPE_BYTES)):
                pipes.remove(ready[0])
            elif ready[0] == self._pixels:
                pending += chunk
            else:
                self.log = (self.log + chunk)[-_LOG_BYTES:]
                if sizes := {(int(wide), int(tall)) for wide, tall in _SIZE.findall(self.log)}:
                    check_size(size := size or min(sizes), "The pipeline's picture")
                    if sizes != {size}:
                        raise BrokenStreamError("the picture changed size")
            while size and len(pending) >= (length := 4 * size[0] * size[1]):
                yield partial(Image.frombytes, "RGB", size, pending, "raw", "RGBX")
                pending = pending[length:]
                timeout = STALL_SECONDS
