"""Build an engine in a child process, which gives its memory back and can be killed alone."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from robot_tral.engines.bundle import Bundle
from robot_tral.engines.devices import Device
from robot_tral.engines.manifest import MASKS_AT_ONCE, SEGMENTER, Tower
from robot_tral.errors import EngineError
from robot_tral.progress import Progress

Shape = tuple[int, ...]
Profile = dict[str, tuple[Shape, Shape, Shape]]
"""For each input, its least, usual and greatest shape."""


@dataclass(frozen=True)
class _Shapes:
    """The input sizes that engines are built for, by judgement. Larger batches are split."""

    usual_crops: int = 8  # In one run of an embedder. The detector takes one picture.
    texts: int = 32  # The most texts in one run.
    usual_tokens: int = 16  # The text length for which TensorRT tunes its kernels.
    usual_boxes: int = 4  # The same for the number of masks.


class Job(msgspec.Struct, frozen=True):
    graph: str
    profile: Profile
    in_fp32: bool
    timing_cache: str
    output: str


def profile_for(bundle: Bundle, model: str, tower: Tower) -> Profile:
    if tower == "image":
        side = bundle.pixels(model).size
        shape = (side, side, 3)
        takes_one = model in ("detector", SEGMENTER)
        usual, most = (1, 1) if takes_one else (_Shapes.usual_crops, Device.crops_at_once)
        profile: Profile = {"pixels": ((1, *shape), (usual, *shape), (most, *shape))}
        if model == SEGMENTER:
            profile["boxes"] = ((1, 1, 4), (1, _Shapes.usual_boxes, 4), (1, MASKS_AT_ONCE, 4))
        return profile
    longest = json.loads(bundle.path(model, "tokenizer").read_bytes())["truncation"]["max_length"]
    most = _Shapes.texts
    return {
        "tokens": ((1, 1), (most, min(_Shapes.usual_tokens, longest)), (most, longest)),
        "ends": ((1,), (most,), (most,)),
    }


def run_job(job: Job, label: str, progress: Progress) -> None:
    command = [sys.executable, "-m", f"{__package__}.builder", msgspec.json.encode(job).decode()]
    seconds = 0
    with subprocess.Popen(
        command,
        cwd=Path(job.output).parent,  # `-m` would import from the user's current folder.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as child:
        try:
            while (log := _log_once_ended(child)) is None:
                seconds += 1
                progress.step(f"{label}, seconds", seconds, None)
        finally:
            child.kill()
    progress.step(f"{label}, seconds", seconds, seconds)
    if child.returncode == -signal.SIGKILL:
        raise EngineError(
            f"{label} was killed, most likely for lack of memory. "
            "Close other programs or add swap, and try again; or give --device cpu."
        )
    if child.returncode:
        Path(job.timing_cache).unlink(missing_ok=True)  # It may be the cause.
        cause = " ".join(log.split())[-400:] or f"exit code {child.returncode}"
        raise EngineError(
            f"{label} failed ({cause}). Run `robot-tral doctor`, or give --device cpu."
        )


def _log_once_ended(child: "subprocess.Popen[str]") -> str | None:
    try:
        return child.communicate(timeout=1)[0]
    except subprocess.TimeoutExpired:
        return None
