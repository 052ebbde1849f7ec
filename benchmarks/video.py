"""`find` on 640x480 video at 30 frames a second, against every model on every frame.

Usage: python benchmarks/video.py DATA   (with bottles.mp4 and one-home/)
"""

import sys
import tempfile
import threading
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image

from robot_tral import Feed, Robot
from robot_tral.boxes import iou
from robot_tral.sources.demo import demo_pictures

RATE = 30
SIZE = (640, 480)
COMPARED_EVERY = 25
SURE = 0.8
PANS = 8
PAN = np.linspace(0, 320, 300)  # Each frame's left edge: half a frame's width in ten seconds.


def write(path, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, {"preset": "veryfast"}, width=640, height=480
        )
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def with_noise(picture, random):
    return Image.fromarray((picture + random.normal(0, 3, (480, 640, 1))).clip(0, 255).astype("u1"))


def fixed_camera(data):
    with av.open(str(data / "bottles.mp4")) as container:
        yield from (frame.to_image().resize(SIZE) for frame in container.decode(video=0))


def slow_pan(scene):
    wide, random = scene.resize((960, 720)), np.random.default_rng(0)
    for left in PAN:
        yield with_noise(np.asarray(wide.resize(SIZE, box=(left, 120, left + 640, 600))), random)


def steadiness(results):
    """Counts how often each object of a pan has its usual name and track, from first to last."""
    places, reports = np.zeros((0, 4)), []
    for number, (objects, left) in enumerate(zip(results, PAN, strict=True)):
        for found in objects:
            box = np.add(found.box, (left, 0, left, 0))
            overlaps = iou(box[None], places)[0]
            if overlaps.max(initial=0) >= 0.5:
                places[overlaps.argmax()] = box
                reports[overlaps.argmax()].append((number, found.name, found.track))
            else:
                places = np.vstack([places, box])
                reports.append([(number, found.name, found.track)])
    return Counter(
        usual=sum(max(Counter(each[1:] for each in own).values()) for own in reports),
        reports=sum(map(len, reports)),
        frames=sum(own[-1][0] - own[0][0] + 1 for own in reports),
    )


def matched(ours, theirs):
    return sum(
        any(o.name == t.name and iou(np.array([o.box]), np.array([t.box])) >= 0.5 for o in ours)
        for t in theirs
    )


def compare(title, robot, video, names):
    next(robot.find(*names, source=video))
    started = time.perf_counter()
    results = [result.objects for result in robot.find(*names, source=video)]
    rate = len(results) / (time.perf_counter() - started)

    seconds, tally = [], Counter()
    with av.open(str(video)) as container:
        frames = (frame.to_image() for frame in container.decode(video=0))
        for ours in results[COMPARED_EVERY - 1 :: COMPARED_EVERY]:
            started, pair = time.perf_counter(), list(islice(frames, COMPARED_EVERY))[-2:]
            earlier, afresh = (next(robot.find(*names, source=each)).objects for each in pair)
            seconds.append((time.perf_counter() - started) / 2)
            sure = [found for found in afresh if found.confidence >= SURE]
            tally.update(all=len(afresh), ours=matched(ours, afresh), own=matched(earlier, afresh))
            tally.update(sure=len(sure), ours_sure=matched(ours, sure))
    print(
        f"{title}: {rate:.0f} frames a second, {rate * np.median(seconds):.0f}x. The same objects: "
        f"{tally['ours'] / max(tally['all'], 1):.0%} of {tally['all']}, and "
        f"{tally['ours_sure'] / max(tally['sure'], 1):.0%} of {tally['sure']} sure ones. "
        f"Every model on the frame before: {tally['own'] / max(tally['all'], 1):.0%}.",
        flush=True,
    )
    return results


def live(robot):
    """A still scene, and then a bowl that appears, at the pace of a camera."""
    full, random = next(demo_pictures()), np.random.default_rng(0)
    empty = full.copy()
    empty.paste(full.crop((0, 290, 190, 440)).resize((220, 150)), (185, 290))
    scenes = [[with_noise(np.asarray(scene), random) for _ in range(8)] for scene in (empty, full)]
    marks = {}

    def film():
        start = time.monotonic()
        for number in range(16 * RATE):
            time.sleep(max(start + number / RATE - time.monotonic(), 0))
            marks[number] = time.monotonic(), time.process_time()
            feed.push(scenes[number >= 13 * RATE][number % 8])
        feed.close()

    feed = Feed()
    threading.Thread(target=film).start()
    moments = [time.monotonic() for result in robot.find("bowl", source=feed) if result.objects]
    wall, cpu = np.subtract(marks[13 * RATE], marks[3 * RATE])
    print(f"a still scene: {cpu / wall:.0%} of one core")
    print(f"a new object: reported after {moments[0] - marks[13 * RATE][0]:.2f} s")


def main(data):
    with tempfile.TemporaryDirectory() as folder, Robot(memory=folder) as robot:
        video = Path(folder, "video.mp4")
        compare("fixed camera", robot, write(video, islice(fixed_camera(data), 600)), ["bottle"])
        steady = Counter()
        for path in sorted(data.glob("one-home/test/*"))[:PANS]:
            names = ["book", "bottle", "bowl", "chair", "cup", "potted plant", "sofa", "table"]
            write(video, slow_pan(Image.open(path)))
            steady += steadiness(compare(f"pan over {path.name}", robot, video, names))
        print(
            f"pans: {steady['usual'] / steady['reports']:.1%} of reports have their object's usual "
            f"name and track, and {steady['usual'] / steady['frames']:.1%} of frames"
        )
        live(robot)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
