"""Writes a trained model as ONNX."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mien.tracking.neural.network import INPUT_PIXELS
from mien.training.network.quantise import quantise
from mien.training.storage import replacing

BLANK_CROP = torch.zeros(INPUT_PIXELS, INPUT_PIXELS, dtype=torch.uint8)


class _Served(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> Any:
        return self.model.served(*inputs)


def export(
    model: Any,
    path: Path,
    *,
    any_size: bool = False,
    example: Sequence[Tensor] = (BLANK_CROP,),
    quantise_for: Sequence[Tensor] = (),
) -> None:
    """`model` has a method `served`, and the names of that method's `inputs` and `outputs`.

    `quantise_for` are values of the first input, as varied as those in use. Without them, the model stays in floats.
    """
    program = torch.onnx.export(
        _Served(model).cpu().eval(),
        tuple(example),
        input_names=model.inputs,
        output_names=model.outputs,
        dynamic_shapes=[({0: "rows", 1: "columns"},)] if any_size else None,
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of the training machine.
    exported = program.model_proto
    if quantise_for:
        quantise(exported, [(pixels, *example[1:]) for pixels in quantise_for])
    with replacing(path) as unfinished:
        unfinished.write_bytes(exported.SerializeToString())
