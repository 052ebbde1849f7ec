import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from robot_tral import Robot
from robot_tral.sources.demo import demo_pictures
from support import BOXES, ROOT, require, robot_tral

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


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


@pytest.fixture
def models(bundle, memory, monkeypatch):
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(bundle))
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
