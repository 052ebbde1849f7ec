"""Choosing an engine, and what a board's system does to the documented commands."""

import json
import re
import sys

import pytest

from blind_bundle import blind_the_cpu, zero_shot_accuracy
from support import ROOT, call, linked_copy, refusal, robot_tral

PLAN = ("plan", "--task", "make tea")
ON_AN_ORIN = """
import pathlib, platform
platform.machine = lambda: "aarch64"
platform.release = lambda: "5.15.148-tegra"
from robot_tral.engines import hardware
hardware._CPU_FOLDER = pathlib.Path({cpus!r})
from robot_cli.app import main
main()
"""


def write_package(folder, name, version, code):
    (folder / name).mkdir()
    (folder / name / "__init__.py").write_text(code)
    (information := folder / f"{name}-{version}.dist-info").mkdir()
    (information / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    return information


@pytest.fixture
def orin(bundle, tmp_path, monkeypatch):
    """Returns a function that gives robot-tral on an Orin whose ONNX Runtime ends it with 134."""
    monkeypatch.setenv("ROBOT_TRAL_MODELS", str(bundle))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")

    def program(version, online):
        write_package(tmp_path, "onnxruntime", version, "import os; os._exit(134)")
        (tmp_path / "present").write_text("0-7\n")
        (tmp_path / "online").write_text(f"{online}\n")
        return [sys.executable, "-c", ON_AN_ORIN.format(cpus=str(tmp_path))]

    return program


@pytest.mark.parametrize("version", ["1.20.1", "1.23.2", "1.26.0"])
def test_an_onnxruntime_that_would_abort_gives_the_fix_as_doctor_does(orin, version):
    program = orin(version, online="0-3")
    line = refusal(*PLAN, program=program)
    assert 'pip install "onnxruntime' in line
    done = robot_tral("doctor", "--source", "demo", "--json", program=program, check=False)
    (check,) = [c for c in json.loads(done.stdout)["checks"] if c["name"] == "onnxruntime"]
    assert check["status"] == "fault"
    assert line == f"Error: {check['detail']}. {check['fix']}"


def test_export_gives_the_same_fix(orin, tmp_path):
    program = orin("1.23.2", online="0-3")
    assert "cores offline" in refusal("export", "--models", tmp_path / "new", program=program)


@pytest.mark.parametrize(
    ("version", "online"), [("1.23.2", "0-7"), ("1.18.1", "0-3"), ("1.27.0", "0-3")]
)
def test_a_safe_onnxruntime_is_imported(orin, version, online):
    assert robot_tral(*PLAN, program=orin(version, online), check=False).returncode == 134


def test_choosing_a_device_does_not_import_onnxruntime(orin):
    line = refusal(*PLAN, "--device", "auto", program=orin("1.23.2", online="0-7"))
    assert "TensorRT" in line or "GPU" in line


def test_evaluate_does_not_reuse_the_embeddings_of_other_cpu_graphs(bundle, crops, tmp_path):
    blind_the_cpu(blind := linked_copy(bundle, tmp_path / "blind"))
    assert zero_shot_accuracy(crops, "--models", blind) < 0.5
    assert zero_shot_accuracy(crops, "--models", bundle) > 0.5


def test_pytest_starts_beside_ros_plugins(tmp_path, monkeypatch):
    outdated_hook = "def pytest_pycollect_makemodule(path, parent): pass"
    information = write_package(tmp_path, "launch_testing", "1.0", outdated_hook)
    (information / "entry_points.txt").write_text("[pytest11]\nlaunch_testing = launch_testing\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    pytest_command = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
    one_test = f"{__file__}::{test_the_jetson_steps_do_not_need_the_systems_pip.__name__}"
    assert "1 passed" in call(*pytest_command, "-n1", one_test, cwd=ROOT)


def test_the_jetson_steps_do_not_need_the_systems_pip():
    modules = re.findall(r"/usr/bin/python3 -m (\w+)", (ROOT / "docs/jetson.md").read_text())
    assert set(modules) == {"venv"}
