"""Opens an ONNX model on one thread, with nothing sent anywhere."""

import os

from mien.core.arrays import Floats, Pixels

# ONNX Runtime reads this when it is imported. Without it, it sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Network:
    """Safe to share between threads."""

    def __init__(self, model: bytes) -> None:
        import onnxruntime  # The trackers that have points alone start without it.

        onnxruntime.disable_telemetry_events()  # The host program may have imported it before the variable was set.
        options = onnxruntime.SessionOptions()
        # The default pools follow the host's cores, not the container's, and spin while idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Its fallback prints to standard output, where results go, and rebuilds the session under other threads.
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: Floats | Pixels) -> list[Floats]:
        outputs: list[Floats] = self._session.run(self._outputs, inputs)
        return outputs
