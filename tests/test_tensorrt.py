"""The GPU paths without a GPU. test_gpu.py runs the real thing where there is one."""

import json
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from blind_bundle import blind_the_cpu, zero_shot_accuracy
from half_precision import compare
from robot_tral import Progress
from robot_tral.engines.bundle import Bundle, file_digest
from robot_tral.engines.tensorrt.job import Job, profile_for, run_job
from robot_tral.imaging import read_picture
from robot_tral_export.recipes import load_recipes
from support import (
    ROOT,
    call,
    events,
    installed,
    linked_copy,
    made_once,
    name_at,
    python_3_10,
    refusal,
    require,
    robot_tral,
    script,
)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="NVIDIA's wheels are x86")

DOUBLE = ROOT / "tests/tensorrt_double"
GRAPHS = [
    (model, tower)
    for model, recipe in load_recipes(None).items()
    for tower in ("image", "text")
    if f"gpu_{tower}" in recipe.least_cosine
]
BINDINGS = {
    "10.3": "tensorrt-cu12-bindings==10.3.0",
    "10.16": "tensorrt-cu13-bindings==10.16.1.11",
    "11.4": "tensorrt-cu13-bindings==11.4.0.106",
}
PLAN = ("plan", "--task", "make tea")
LOAD = """
import sys
from robot_cli.progress import ShownProgress
from robot_tral import RobotTralError
from robot_tral.engines.loader import Engines
try:
    Engines(progress=ShownProgress()).load("resnet", "image")
except RobotTralError as error:
    sys.exit(f"Error: {error}")
"""
EXERCISE = """
import ctypes, numpy as np
from robot_tral.engines.loader import Engines
from robot_tral.engines.onnx_runtime import CpuEngine

def count(name):
    return ctypes.c_int.in_dll(ctypes.CDLL("libcudart.so"), name).value

engines = Engines()
engine, allocations = engines.load("resnet", "image"), count("allocations")
pixels = np.random.default_rng(0).integers(0, 256, (11, 224, 224, 3), np.uint8)[:, ::-1]
(expected,) = CpuEngine(engines.bundle.path("resnet", "gpu_image")).run(pixels=pixels)
batches = [slice(0, 1), slice(0, 11), slice(3, 11), slice(9, 11)]
results = [engine.run(pixels=pixels[batch])[0] for batch in batches]
assert all(np.allclose(r, expected[b], atol=1e-3) for r, b in zip(results, batches))
assert count("allocations") == allocations
del engine
assert count("frees") == allocations

texts = ["tea", "word " * 300, *(f"task {number}" for number in range(70))]
expected = Engines(device="cpu").text_tower("sentences").embed(texts)
assert np.allclose(engines.text_tower("sentences").embed(texts), expected, atol=1e-4)
"""


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    require(shutil.which("gcc"), "needs gcc")
    folder = tmp_path_factory.mktemp("libraries")
    call("gcc", "-shared", "-fPIC", DOUBLE / "stand_ins.c", "-o", folder / "libcudart.so")
    names = ("nvinfer", "nvonnxparser", "nvinfer_plugin")
    for name in ("libcuda.so.1", *(f"lib{n}.so.{major}" for n in names for major in (10, 11))):
        (folder / name).symlink_to("libcudart.so")
    return folder


@pytest.fixture(scope="session")
def jetpack_scripts(request):
    """This checkout on JetPack 6's Python, since TensorRT 10 has no bindings for the newest."""

    def install(folder):
        call(python_3_10(), "-m", "venv", "--clear", folder)
        call(folder / "bin/pip", "install", "--quiet", "--no-compile", "-e", f"{ROOT}[cpu]", "onnx")

    name = f"jetpack-{file_digest(ROOT / 'pyproject.toml')[:12]}"  # It holds the dependencies.
    return made_once(request, name, install) / "bin"


@pytest.fixture
def double(request, stand_ins, jetpack_scripts, bundle, tmp_path, monkeypatch):
    """Commands find the double as TensorRT. Returns the folder that engines go to."""
    monkeypatch.setenv("ROBOT_TRAL_TEST_SCRIPTS", str(jetpack_scripts))
    bindings = installed(request, BINDINGS[getattr(request, "param", "10.3")])
    monkeypatch.setenv("PYTHONPATH", f"{DOUBLE}:{bindings}", prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_ins))
    monkeypatch.setenv("DOUBLE_GPU", "Orin")
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(linked_copy(bundle, tmp_path / "copy")))
    monkeypatch.delenv("ROBOT_TRAL_DEVICE")
    yield tmp_path / "copy/engines"
    shutil.rmtree(tmp_path / "copy")


def load(check=robot_tral):
    return check("-c", LOAD, program=[script("python")])


@pytest.mark.parametrize(
    ("model", "tower", "in_fp32"), [*((*graph, False) for graph in GRAPHS), ("clip", "image", True)]
)
def test_nvidias_builder_takes_each_graph(bundle, tmp_path, monkeypatch, model, tower, in_fp32):
    require(find_spec("tensorrt_rtx"), "needs tensorrt-rtx")
    (tmp_path / "tensorrt.py").write_text("from tensorrt_rtx import *")
    monkeypatch.setenv("POLYGRAPHY_USE_TENSORRT_RTX", "1")
    graph, engine = Bundle(bundle).path(model, f"gpu_{tower}"), tmp_path / "engine"
    profile = profile_for(Bundle(bundle), model, tower)
    run_job(Job(str(graph), profile, in_fp32, str(tmp_path / "t"), str(engine)), "", Progress())
    assert engine.stat().st_size > graph.stat().st_size * (1.5 if in_fp32 else 0.5)
    engine.unlink()


@pytest.mark.parametrize("model", ["clip", "resnet", "detector"])
def test_half_precision_does_not_overflow(bundle, data, model):
    picture = read_picture(min(data.glob("many-homes/pool/*")))
    cosine, peak = compare(Bundle(bundle), model, [picture])
    assert cosine > 0.999
    assert peak < 65504 / 10


@pytest.mark.install
class TestWithTheDouble:
    @pytest.mark.parametrize("double", BINDINGS, indirect=True)
    def test_any_batch_through_fixed_buffers_with_each_release(self, double):
        call(script("python"), "-c", EXERCISE)
        assert len(list(double.glob("*.engine"))) == 2
        assert next(double.glob("timing-*.cache")).read_text() == "++"

    def test_the_double_refuses_what_the_bindings_would(self, double):
        start = "import tensorrt as t; t.Builder(t.Logger())."
        for misuse in ("create_network(flags='2')", "create_network(1, 2)", "max_workspace_size"):
            done = subprocess.run([script("python"), "-c", start + misuse], capture_output=True)
            assert done.returncode
        call(script("python"), "-c", start + "create_network(2)")

    def test_what_is_taught_on_tensorrt_is_found_on_the_cpu(self, double, table):
        (done,) = events("export")
        assert (done["converted"], done["engine"]) == ([], "TensorRT 10.3.0 on Orin")
        assert len(list(double.glob("*.engine"))) == len(GRAPHS)
        next(double.glob("resnet_image-*")).unlink()
        lesson = ("run", "--task", "t", "--objects", "part 7", "--source", table, "--budget", 1)
        run = robot_tral(*lesson, "--json", typed="part 7\n")
        assert "Engine: TensorRT 10.3.0 on Orin" in run.stderr
        assert "Building the resnet image engine" in run.stderr
        assert "Building the clip" not in run.stderr
        asked = json.loads(run.stdout.splitlines()[1])["box"]
        (frame,) = events("find", "--source", table, "--device", "cpu")
        assert name_at(frame["objects"][0]["box"]) == name_at(asked) is not None

    def test_a_stale_or_damaged_engine_is_rebuilt(self, double, monkeypatch):
        assert "Building" in load().stderr
        assert "Building" not in load().stderr
        (engine,) = double.glob("*.engine")
        engine.write_bytes(b"?" + engine.read_bytes()[1:])
        assert "Building" in load().stderr
        for change in ("DOUBLE_FAULT=stale", "DOUBLE_GPU=Thor", "DOUBLE_VERSION=10.4.0"):
            monkeypatch.setenv(*change.split("="))
            assert "Building" in load().stderr
        assert len(list(double.glob("resnet*"))) == 1

    @pytest.mark.parametrize(
        ("fault", "cause"), [("no memory", "OutOfMemory"), ("no runtime", "did not start")]
    )
    def test_lack_of_memory_keeps_the_engine_and_builds_none(
        self, double, monkeypatch, fault, cause
    ):
        events(*PLAN)
        (engine,) = double.glob("*.engine")
        assert engine.stat().st_mode & 0o777 == 0o644
        monkeypatch.setenv("DOUBLE_FAULT", fault)
        done = robot_tral(*PLAN, "--json", check=False)
        assert "Building" not in done.stderr
        assert (done.returncode, done.stdout) == (1, "")
        assert cause in done.stderr.splitlines()[-1]
        assert list(double.glob("*.engine")) == [engine]

    def test_a_failed_build_keeps_the_engine_that_it_would_replace(self, double, monkeypatch):
        events(*PLAN)
        before = list(double.glob("*.engine"))
        monkeypatch.setenv("DOUBLE_VERSION", "10.4.0")
        monkeypatch.setenv("DOUBLE_FAULT", "killed")
        assert "lack of memory" in refusal(*PLAN)
        assert list(double.glob("*.engine")) == before

    def test_tensorrts_errors_stay_out_of_json(self, double, monkeypatch):
        expected = robot_tral(*PLAN, "--json").stdout
        monkeypatch.setenv("DOUBLE_FAULT", "stale")
        done = robot_tral(*PLAN, "--json")
        assert "Building" in done.stderr
        assert done.stdout == expected

    def test_each_power_mode_keeps_its_own_engine(self, double, monkeypatch):
        for multiprocessors, is_new in (("16", True), ("8", True), ("16", False)):
            monkeypatch.setenv("DOUBLE_SMS", multiprocessors)
            assert ("Building" in robot_tral(*PLAN).stderr) == is_new

    def test_evaluate_does_not_reuse_the_cpus_embeddings(self, double, crops):
        blind_the_cpu(double.parent)
        assert zero_shot_accuracy(crops, "--device", "cpu") < 0.5
        assert zero_shot_accuracy(crops, "--device", "tensorrt") > 0.5

    def test_wrong_fp16_results_bring_fp32(self, double, monkeypatch):
        monkeypatch.setenv("DOUBLE_FAULT", "fp16")
        assert "Building it in FP32" in load().stderr
        assert "Building" not in load().stderr

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ("DOUBLE_FAULT=always", "even in FP32"),
            ("DOUBLE_FAULT=killed", "lack of memory"),
            ("DOUBLE_FAULT=no build", "Invalid Engine"),
            ("DOUBLE_IS_FULL=1", "CUDA Error: 2"),
            ("DOUBLE_VERSION=8.6.2", "10.3 to 11.x"),
        ],
    )
    def test_a_fault_is_an_error_and_leaves_no_engine(self, double, monkeypatch, change, cause):
        monkeypatch.setenv(*change.split("="))
        line = load(refusal)
        assert cause in line
        assert "--device cpu" in line
        assert not list(double.glob("resnet*"))

    def test_tensorrt_without_a_gpu_is_an_error(self, double, monkeypatch):
        monkeypatch.delenv("DOUBLE_GPU")
        assert "GPU cannot be used" in refusal("plan", "--task", "make tea")
        assert "on the CPU" in robot_tral("plan", "--task", "make tea", "--device", "cpu").stderr


@pytest.mark.install
def test_onnxruntime_gpu_never_falls_back_to_the_cpu(request, models, stand_ins, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(installed(request, "onnxruntime-gpu")), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("ROBOT_TRAL_DEVICE")
    plan = (
        "plan",
        "--task",
        "make tea",
        "--device",
        "auto" if not find_spec("tensorrt") else "cuda",
    )
    assert "--device cpu" in refusal(*plan)
    assert events(*plan, "--device", "cpu")[0]["understood"]

    # A driver that does report a GPU leaves ONNX Runtime's own silent fall to be caught.
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_ins))
    monkeypatch.setenv("DOUBLE_GPU", "Orin")
    done = robot_tral(*plan, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "ONNX Runtime cannot use the GPU" in done.stderr
    report = json.loads(robot_tral("doctor", "--json", check=False).stdout)
    assert "onnxruntime" in [check["name"] for check in report["checks"] if check["status"] != "ok"]


@pytest.mark.skipif(find_spec("tensorrt"), reason="has a GPU engine")
def test_without_a_gpu_engine(models, monkeypatch):
    monkeypatch.delenv("ROBOT_TRAL_DEVICE")
    plan = ("plan", "--task", "make tea")
    assert "on the CPU" in robot_tral(*plan).stderr
    assert ".[gpu]" in refusal(*plan, "--device", "cuda")
    assert ".[gpu]" in refusal(*plan, "--device", "TensorRT")
    assert "auto, cpu, cuda, tensorrt" in refusal(*plan, "--device", "gpu")
    on_a_jetson = (
        "import platform; platform.release = lambda: '5.15.148-tegra'; "
        "from robot_cli.app import main; main()"
    )
    assert "--system-site-packages" in refusal(*plan, program=[sys.executable, "-c", on_a_jetson])
