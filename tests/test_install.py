"""The built package in new environments, outside the checkout."""

import re
import shutil
import site
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from support import ROOT, call, events, installed, linked_copy, name_at, python_3_10, refusal

pytestmark = pytest.mark.install
PRINT_CUDA_FOLDERS = """
import sys
from polygraphy import cuda, util
util.find_in_dirs = lambda pattern, folders: sys.exit(print(*folders, sep="\\n"))
cuda.wrapper()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def environment(tmp_path):
    folder = tmp_path / "environment"

    def install(python, *requirements):
        call(python, "-m", "venv", folder)
        call(folder / "bin/pip", "install", "--quiet", "--no-compile", *requirements)
        return folder / "bin"

    yield install
    shutil.rmtree(folder, ignore_errors=True)


def teach_and_find(program, table):
    options = {"program": program, "cwd": table.parent}
    lesson = events(
        "run",
        "--task",
        "cereal breakfast",
        "--source",
        table,
        "--budget",
        1,
        typed="y\n",
        **options,
    )
    assert lesson[-1]["answers"] == 1
    (frame,) = events("find", "bowl", "--source", table, **options)
    assert [name_at(found["box"]) for found in frame["objects"]] == ["bowl"]


def test_a_copied_bundle_works_offline_on_python_3_10_and_numpy_1(
    wheel, environment, models, table, offline, tmp_path
):
    scripts = environment(python_3_10(), f"{wheel}[cpu]", "numpy==1.26.*")
    assert "torch" not in call(scripts / "pip", "list")
    program = [*offline, scripts / "robot-tral"]
    teach_and_find(program, table)
    assert events("export", program=program)[0]["converted"] == []
    assert "could not make them again" in refusal("export", "--graphs", "gpu", program=program)
    assert "[cpu,export]" in refusal("export", "--models", tmp_path / "new", program=program)

    call(scripts / "pip", "uninstall", "--yes", "onnxruntime")
    assert "`cpu` extra" in refusal("find", "--source", table, program=program)


def test_the_documented_board_check_needs_only_what_it_installs(wheel, environment, tmp_path):
    scripts = environment(sys.executable, f"{wheel}[cpu]")
    clone = tmp_path / "clone"
    for folder in ("tests", "benchmarks"):
        shutil.copytree(ROOT / folder, clone / folder)
    shutil.copy(ROOT / "pyproject.toml", clone)
    (clone / "tests/test_gadget.py").write_text("import a_package_that_robots_lack")
    (command,) = re.findall(r"^pip .*-m gpu.*$", (ROOT / "docs/jetson.md").read_text(), re.M)
    output = call("bash", "-c", f". {scripts}/activate && {command} --collect-only", cwd=clone)
    assert "test_teach_then_find" in output


def test_from_a_git_url_on_numpy_2(environment, models, table, offline, tmp_path, monkeypatch):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    scripts = environment(
        sys.executable, f"robot-tral[cpu] @ git+file://localhost{ROOT}", "numpy>=2"
    )
    teach_and_find([*offline, scripts / "robot-tral"], table)

    # Borrowing this environment's torch saves gigabytes. The exporter is still the installed one.
    (packages,) = scripts.parent.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    location = call(scripts / "python", "-Ic", "import robot_tral_export as e; print(e.__file__)")
    assert Path(location).is_relative_to(packages)
    copy = linked_copy(models, scripts.parent / "bundle")
    next(copy.glob("cpu/resnet_image-*")).unlink()
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(copy))
    assert events("export", program=[scripts / "robot-tral"], cwd=tmp_path)[0]["converted"] == [
        "resnet"
    ]


def resolve(python, platform, *options):
    """Return the version of each package that an install would take, by name."""
    lines = call(
        *(sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "--system-certs"),
        *("--python-version", python, "--python-platform", platform, *options),
        *("--no-annotate", "--no-header"),
    )
    return {
        name: Version(version) for name, version in (line.split("==") for line in lines.split())
    }


@pytest.mark.parametrize(("python", "glibc"), [("3.10", 35), ("3.12", 39)])
def test_jetpack_6_and_7_get_wheels_for_everything(tmp_path, python, glibc):
    (tmp_path / "system.txt").write_text("numpy<2")  # As in Ubuntu 22.04 and 24.04.
    versions = resolve(
        *(python, f"aarch64-manylinux_2_{glibc}", "--only-binary", ":all:"),
        *(
            "--extra",
            "cpu",
            "--extra",
            "bags",
            "--extra",
            "web",
            "--constraints",
            tmp_path / "system.txt",
        ),
    )
    assert {"onnx", "onnxruntime", "polygraphy", "av", "rosbags"} <= versions.keys()
    assert not [name for name in versions if name.startswith(("tensorrt", "opencv", "torch"))]
    assert not Version("1.19") <= versions["onnxruntime"] < Version("1.27"), "it aborts"


def test_the_gpu_extra_keeps_to_one_cuda(tmp_path):
    (tmp_path / "cuda.txt").write_text("onnxruntime-gpu[cuda,cudnn]")
    versions = resolve("3.12", "x86_64-manylinux_2_39", "--extra", "gpu", tmp_path / "cuda.txt")
    assert {"tensorrt-cu12", "nvidia-cuda-runtime-cu12"} <= versions.keys()
    assert all("-cu12" in name for name in versions if name.startswith(("nvidia", "tensorrt")))


def test_the_oldest_polygraphy_looks_in_the_cuda_runtimes_wheel(request):
    (oldest,) = re.findall(r'"polygraphy>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    folder = installed(request, f"polygraphy=={oldest}")
    searched = call(sys.executable, "-c", PRINT_CUDA_FOLDERS, env={"PYTHONPATH": str(folder)})
    assert f"{folder}/nvidia/cuda_runtime/lib" in searched.splitlines()
