"""The child process that turns one ONNX graph into an engine."""

import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import tensorrt
from polygraphy.backend import trt
from polygraphy.logger import G_LOGGER

from robot_tral.engines.precision import widened
from robot_tral.engines.tensorrt.job import Job

# The builder's scratch memory, by judgement. Its default is all that a Jetson has.
_WORKSPACE_BYTES = 1 << 30


def build(job: Job) -> None:
    graph = Path(job.graph)
    network = trt.network_from_onnx_bytes(
        widened(graph) if job.in_fp32 else graph.read_bytes(), strongly_typed=True
    )
    profile = trt.Profile()
    for name, shapes in job.profile.items():
        profile.add(name, *shapes)
    config = trt.CreateConfig(
        profiles=[profile],
        memory_pool_limits={tensorrt.MemoryPoolType.WORKSPACE: _WORKSPACE_BYTES},
        load_timing_cache=job.timing_cache,
    )
    engine = trt.engine_bytes_from_network(network, config, save_timing_cache=job.timing_cache)
    Path(job.output).write_bytes(engine)


if __name__ == "__main__":
    with suppress(OSError):  # If memory runs out, the kernel should kill this process first.
        Path("/proc/self/oom_score_adj").write_text("1000")
    G_LOGGER.module_severity, G_LOGGER.colors = G_LOGGER.ERROR, False
    try:
        build(msgspec.json.decode(sys.argv[1], type=Job))
    except Exception as error:  # The parent shows the end of the output as the cause.
        sys.exit(str(error))
