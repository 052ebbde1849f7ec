"""Run one ONNX graph on the CPU."""

import os
from pathlib import Path

from robot_tral.arrays import Array
from robot_tral.errors import BundleError, EngineError

_FATAL_ONLY = 4

# ONNX Runtime sends usage statistics to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Engine:
    def __init__(self, graph: Path) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise EngineError(
                "No inference engine is installed. Install robot-tral with its `cpu` extra: "
                'pip install ".[cpu]"'
            ) from error

        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        # Models take turns, so an idle one's threads must not spin while the next one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                str(graph), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            cause = str(error).strip().splitlines()[0]
            raise BundleError(
                f"{graph} cannot be loaded ({cause}). Run `robot-tral export`, or copy it again."
            ) from error

    def run(self, **inputs: Array) -> list[Array]:
        return list(self._session.run(None, inputs))
