"""Run this source tree on JetPack 6's and 7's aarch64 wheels, under qemu-user.

    python benchmarks/jetson_qemu.py [--jetpack 6 7] [--steps import graphs find]

It needs qemu-aarch64, micromamba, uv and an exported bundle. The emulated board is an Orin with
4 of its 8 cores online and no GPU. Downloads are kept in the user's cache folder.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from platformdirs import user_cache_path

from robot_tral.folders import models_folder
from robot_tral.sources.demo import demo_pictures

ROOT = Path(__file__).resolve().parent.parent
CACHE = user_cache_path("robot-tral-qemu")
# For each JetPack: its Python, glibc, kernel and Jetson Linux release.
JETPACKS = {
    "6": ("3.10", "2_35", "5.15.148-tegra", "R36 (release), REVISION: 4.3"),
    "7": ("3.12", "2_39", "6.8.12-tegra", "R39 (release), REVISION: 2.0"),
}
CORES, ONLINE_CORES = 8, 4
CORE_INFO = """processor\t: {}
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd42
CPU revision\t: 1

"""
OBJECTS = ["bowl", "cereal", "milk", "spoon"]
COMMAND = "from robot_cli.app import main; main()"
# The first aborts when a session starts, and the second on import.
ABORTING = ("1.20.1", "1.23.2")
START = """
import onnxruntime
from onnxruntime.datasets import get_example

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
onnxruntime.InferenceSession(get_example("sigmoid.onnx"), options)
print(onnxruntime.__version__)
"""
GRAPHS = """
import sys
from robot_tral.engines.loader import Engines
from robot_tral.engines.parity import reference_cosine
from robot_tral_export.recipes import load_recipes

engines, recipes, all_match = Engines(), load_recipes(None), True
for model, tower in engines.bundle.graphs():
    cosine = reference_cosine(engines.load(model, tower), engines.bundle, model, tower)
    least = recipes[model].least_cosine[f"cpu_{tower}"]
    print(f"{model} {tower}: cosine {cosine:.4f}, and {least} is needed", flush=True)
    all_match &= cosine >= least
sys.exit(not all_match)
"""


class Board:
    """One JetPack's Python and wheels, with the system files that describe the board."""

    def __init__(self, jetpack: str, scratch: Path) -> None:
        self.python, self.glibc, self.kernel, release = JETPACKS[jetpack]
        self.scratch = scratch
        self.prefix = CACHE / f"python-{self.python}"
        if not (self.prefix / "bin/python").exists():
            subprocess.run(
                [
                    *("micromamba", "create", "-qy", "--no-pyc", "-p", self.prefix),
                    *("--platform", "linux-aarch64", "-c", "conda-forge"),
                    *(f"python={self.python}", "libstdcxx", "sysroot_linux-aarch64=2.39"),
                ],
                env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.39"},
                check=True,
            )
        self.wheels = self.install("runtime", "-r", ROOT / "pyproject.toml", "--extra", "cpu")
        self._write_system_files(release)

    def install(self, name: str, *requirements: str | Path) -> Path:
        """Return a folder that holds exactly these requirements, with Ubuntu's NumPy 1."""
        folder = CACHE / f"{name}-{self.python}"
        subprocess.run(
            [
                *(sys.executable, "-m", "uv", "pip", "install", "-q", "--system-certs", "--exact"),
                *("--target", folder, "--only-binary", ":all:", "--python-version", self.python),
                *("--python-platform", f"aarch64-manylinux_{self.glibc}", *requirements, "numpy<2"),
            ],
            check=True,
        )
        return folder

    def run(self, *arguments: str | Path, first: Path | None = None) -> tuple[int, str, str]:
        """Return the exit code, output and errors of `python -c`. `first` leads its path."""
        sources = [ROOT, ROOT / "runtime", ROOT / "models", ROOT / "export"]
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Some runs are meant to abort.
        done = subprocess.run(
            [
                *("nice", "qemu-aarch64", "-L", self.scratch / "root", "-r", self.kernel),
                *("-cpu", "cortex-a76", self.prefix / "bin/python", "-c", *arguments),
            ],
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(self.scratch),
                "QEMU_SET_ENV": f"LD_LIBRARY_PATH={self.prefix}/lib",
                "PYTHONPATH": ":".join(
                    str(path) for path in (first, *sources, self.wheels) if path
                ),
                "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"),
                "OPENBLAS_NUM_THREADS": "1",
                "ORT_DISABLE_TELEMETRY": "1",
                "ROBOT_TRAL_DEVICE": "cpu",
                "ROBOT_TRAL_MODELS": str(models_folder()),
                "ROBOT_TRAL_THREADS": "1",
            },
            cwd=self.scratch,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout.strip(), done.stderr.strip()

    def _write_system_files(self, release: str) -> None:
        """Fill the folder in which `qemu -L` looks for each absolute path before the host's."""
        cpu = "sys/devices/system/cpu"
        files = {
            "etc/nv_tegra_release": f"# {release}",
            "proc/cpuinfo": "".join(map(CORE_INFO.format, range(ONLINE_CORES))),
            f"{cpu}/kernel_max": "255",
            f"{cpu}/possible": f"0-{CORES - 1}",
            f"{cpu}/present": f"0-{CORES - 1}",
            f"{cpu}/online": f"0-{ONLINE_CORES - 1}",
            f"{cpu}/offline": f"{ONLINE_CORES}-{CORES - 1}",
        }
        for core in range(CORES):
            files[f"{cpu}/cpu{core}/online"] = str(int(core < ONLINE_CORES))
        for core in range(ONLINE_CORES):
            topology = f"{cpu}/cpu{core}/topology"
            files[f"{topology}/core_id"] = str(core)
            files[f"{topology}/physical_package_id"] = "0"
            files[f"{topology}/thread_siblings_list"] = str(core)
            for siblings in ("core_siblings_list", "cluster_cpus_list"):
                files[f"{topology}/{siblings}"] = f"0-{ONLINE_CORES - 1}"
        for name, text in files.items():
            path = self.scratch / "root" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        for name in ("lib", "lib64"):
            libraries = self.prefix / "aarch64-conda-linux-gnu/sysroot/lib64"
            (self.scratch / "root" / name).symlink_to(libraries)


def check_import(board: Board) -> bool:
    """The default ONNX Runtime starts. One that aborts is refused, as `doctor` also says."""
    code, version, errors = board.run(START)
    print(f"The default, {version}, starts." if code == 0 else errors)
    passes = code == 0
    for version in ABORTING:
        folder = board.install(version, "--no-deps", f"onnxruntime=={version}")
        bare, _, _ = board.run(START, first=folder)
        code, _, errors = board.run(COMMAND, "plan", "--task", "make tea", first=folder)
        _, report, _ = board.run(COMMAND, "doctor", "--source", "demo", "--json", first=folder)
        (check,) = [c for c in json.loads(report)["checks"] if c["name"] == "onnxruntime"]
        print(f"{version} alone ends with {bare}. `plan` ends with {code}: {errors}")
        print(f"`doctor` says: {check['status']}, {check['fix']}")
        is_explained = errors == f"Error: {check['detail']}. {check['fix']}"
        passes &= (bare, code, check["status"]) == (-signal.SIGABRT, 1, "fault") and is_explained
    return passes


def check_graphs(board: Board) -> bool:
    """Each CPU graph is as close to torch's outputs as `export` demands."""
    code, output, errors = board.run(GRAPHS)
    print(f"{output}\n{errors}".strip())
    return code == 0


def check_find(board: Board) -> bool:
    """`find` names each of the four breakfast objects in the demo's first picture once."""
    next(iter(demo_pictures())).save(picture := board.scratch / "table.png")
    code, output, errors = board.run(COMMAND, "find", *OBJECTS, "--source", picture, "--json")
    print(f"{errors}\n{output}".strip())
    return code == 0 and sorted(found["name"] for found in json.loads(output)["objects"]) == OBJECTS


STEPS = {"import": check_import, "graphs": check_graphs, "find": check_find}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--jetpack", nargs="+", choices=JETPACKS, default=list(JETPACKS))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    options = parser.parse_args()
    all_pass = True
    for jetpack in options.jetpack:
        with tempfile.TemporaryDirectory() as scratch:
            board = Board(jetpack, Path(scratch))
            for step in options.steps:
                started = time.monotonic()
                passes = STEPS[step](board)
                verdict, seconds = "passed" if passes else "FAILED", time.monotonic() - started
                print(f"JetPack {jetpack}, {step}: {verdict} in {seconds:.0f} s\n", flush=True)
                all_pass &= passes
    sys.exit(not all_pass)


if __name__ == "__main__":
    main()
