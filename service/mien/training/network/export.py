"""Writes a trained model as ONNX."""

from pathlib import Path

import torch
from torch import Tensor, nn

from mien.tracking.network import INPUT_PIXELS
from mien.training.network.landmark_model import LandmarkModel
from mien.training.network.proposal_model import ProposalModel
from mien.training.storage import replacing


class _Served(nn.Module):
    def __init__(self, model: LandmarkModel | ProposalModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model.served(pixels)


def export(model: LandmarkModel | ProposalModel, path: Path, *, any_size: bool) -> None:
    program = torch.onnx.export(
        _Served(model).cpu().eval(),
        (torch.zeros(INPUT_PIXELS, INPUT_PIXELS, dtype=torch.uint8),),
        input_names=["pixels"],
        output_names=["output"],
        dynamic_shapes=[{0: "rows", 1: "columns"}] if any_size else None,
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of the training machine.
    with replacing(path) as unfinished:
        program.save(unfinished, external_data=False)
