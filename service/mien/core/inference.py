"""Opens an ONNX model on one thread, with nothing sent anywhere."""

import os
import threading
from typing import TYPE_CHECKING

import numpy as np

from mien.core.arrays import Floats, Pixels

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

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
        # Our graphs are in integers already. This pass would only turn each map into floats once for each reader.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        # Its fallback prints to standard output, where results go, and rebuilds the session under other threads.
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: Floats | Pixels) -> list[Floats]:
        outputs: list[Floats] = self._session.run(self._outputs, inputs)
        return outputs


class FixedNetwork(Network):
    """Faster, for inputs of one size. Its outputs hold only until the same thread calls it again."""

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self._arrays = _BoundArrays(self._session)

    def __call__(self, **inputs: Floats | Pixels) -> list[Floats]:
        arrays = self._arrays
        for name, values in inputs.items():
            arrays.inputs[name][...] = values
        self._session.run_with_iobinding(arrays.binding)
        return arrays.outputs


class _BoundArrays(threading.local):
    """Each thread makes its own on first use."""

    def __init__(self, session: "InferenceSession") -> None:
        types = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
        self.inputs = {one.name: np.zeros(one.shape, types[one.type]) for one in session.get_inputs()}
        self.outputs: list[Floats] = [np.zeros(one.shape, np.float32) for one in session.get_outputs()]
        self.binding = session.io_binding()
        for name, array in self.inputs.items():
            self.binding.bind_input(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        for one, array in zip(session.get_outputs(), self.outputs, strict=True):
            self.binding.bind_output(one.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
