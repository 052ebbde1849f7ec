import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from robot_tral import Robot
from robot_tral.imaging import to_jpeg
from robot_tral.sources.demo import demo_pictures
from support import BOXES, ROOT, require, robot_tral

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")

if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("ROBOT_TRAL_THREADS", "1")


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` imports only the files with that mark, since a robot lacks the others' packages."""
    if config.option.markexpr == "gpu" and collection_path.match("test_*.py"):
        return "pytestmark = pytest.mark.gpu" not in collection_path.read_text().splitlines()
    return None


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with them at the end.

    The second of two workers starts halfway, with those that need not wait for the first export.
    """
    items.sort(key=lambda item: item.path.name != "test_real_pictures.py")
    waiting = [item for item in items if "bundle" in item.fixturenames]
    free = [item for item in items if "bundle" not in item.fixturenames]
    items[:] = [*waiting[: len(items) // 2], *free, *waiting[len(items) // 2 :]]


@pytest.fixture(scope="session")
def bundle(request):
    """A real bundle, kept in pytest's cache so that only the first run waits for the export."""
    folder = request.config.cache.mkdir("bundle")
    with FileLock(f"{folder}.lock"):
        robot_tral("export", "--models", folder, "--device", "cpu")
    return folder


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    """No test can touch the user's own folders."""
    monkeypatch.setenv("ROBOT_TRAL_MEMORY", str(tmp_path / "memory"))
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(tmp_path / "no models"))
    monkeypatch.setenv("ROBOT_TRAL_DEVICE", "cpu")
    return tmp_path / "memory"


@pytest.fixture(scope="session")
def text_cache(bundle, demo, tmp_path_factory):
    """The usual names' embeddings, which would cost each test two text towers."""
    with Robot(bundle, folder := tmp_path_factory.mktemp("texts"), device="cpu") as robot:
        robot.find_in(demo[0], *BOXES, "cup", "mug", "part 7")
    return folder / "cache.sqlite"


@pytest.fixture
def models(bundle, text_cache, memory, monkeypatch):
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(bundle))
    memory.mkdir(0o700, exist_ok=True)
    shutil.copy(text_cache, memory)
    return bundle


@pytest.fixture
def robot(models):
    with Robot() as robot:
        yield robot


@pytest.fixture(scope="session")
def demo():
    return list(demo_pictures())


@pytest.fixture(scope="session")
def table(demo, tmp_path_factory):
    """A picture of the five objects in BOXES."""
    path = tmp_path_factory.mktemp("scene") / "table.png"
    demo[0].save(path)
    return path


@pytest.fixture(scope="session")
def crops(demo, tmp_path_factory):
    """Class folders with four views of each of the five objects."""
    folder = tmp_path_factory.mktemp("crops")
    for name, (x1, y1, x2, y2) in BOXES.items():
        (folder / name).mkdir()
        for view, angle in enumerate((0, 25, -40, 90)):
            crop = demo[0].crop((x1 - 8, y1 - 8, x2 + 8, y2 + 8))
            crop.rotate(angle, expand=True, fillcolor="#8a6240").save(folder / name / f"{view}.png")
    return folder


@pytest.fixture(scope="session")
def data():
    """Real labelled pictures, which are not part of the repository."""
    folder = Path(os.environ.get("ROBOT_TRAL_TEST_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), f"no data sets in {folder}")
    return folder


@pytest.fixture(scope="session")
def offline():
    """A command prefix that takes the network away, where this user may do so."""
    prefix = ["unshare", "--net", "--map-root-user"]
    is_allowed = not subprocess.run([*prefix, "true"], capture_output=True).returncode
    require(is_allowed, "cannot make a network namespace")
    return prefix


@pytest.fixture
def stream(tmp_path):
    """Plays pictures into a named pipe at 50 frames a second, as a camera would."""
    pipe, is_over = tmp_path / "camera.mjpeg", threading.Event()
    os.mkfifo(pipe)

    def play(pictures):
        try:
            with pipe.open("wb", buffering=0) as file:
                for picture in pictures:
                    file.write(to_jpeg(picture))
                    if is_over.wait(0.02):
                        break
        except BrokenPipeError:
            pass

    yield (
        lambda pictures: threading.Thread(target=play, args=[pictures], daemon=True).start() or pipe
    )
    is_over.set()
