"""The skin of the ICT-FaceKit head, whose shapes follow FACS, and those shapes carried over to the VALID heads."""

import functools
from pathlib import Path

import numpy as np

from mien.core.arrays import Floats
from mien.geometry import landmarks as lm
from mien.geometry import splines
from mien.training.rendering.head import LANDMARK_VERTICES, TO_CAMERA_AXES, Head

_FACE = 9409  # The face's vertices come first.
_REFERENCE_HEAD = "White_M_1"  # All share its topology.
_NEIGHBOURS = 4
_REACH = 1.5  # centimetres from the ICT face, beyond which a VALID vertex does not move


class IctFace:
    """Centimetres along the camera's axes. A shape moves both sides of the face."""

    def __init__(self, heads: Path) -> None:
        with np.load(heads / "ict" / "ict_facekit.npz") as arrays:
            self.vertices: Floats = arrays["vertices"][:_FACE] * TO_CAMERA_AXES
            self.triangles = arrays["faces"][arrays["faces"].max(axis=1) < _FACE].astype(np.int32)
            self.landmarks = arrays["landmark68"]
            self.identities: Floats = arrays["identity_deltas"][:, :_FACE] * TO_CAMERA_AXES
            self.shapes: dict[str, Floats] = {}
            for name, deltas in zip(arrays["expression_names"].tolist(), arrays["expression_deltas"], strict=True):
                both = name.partition("_")[0]
                self.shapes[both] = self.shapes.get(both, 0) + deltas[:_FACE] * TO_CAMERA_AXES
        # The sneer parts the lips, which neither a warp nor a carried-over shape can do, so it ends at the upper lip.
        nose, lip = self.vertices[self.landmarks[[lm.NOSE_TIP, lm.UPPER_LIP_INNER]], 1]
        self.shapes["noseSneer"] *= ((lip - self.vertices[:, 1:2]) / (lip - nose)).clip(0, 1)


ict_face = functools.cache(IctFace)


@functools.cache
def _carried_over(heads: Path) -> dict[str, Floats]:
    """Each VALID skin vertex moves as the ICT vertices near it do, once a spline has laid the landmarks together."""
    face, head = ict_face(heads), Head(heads / "valid" / f"{_REFERENCE_HEAD}.npz")
    skin = head.rest[head.parts["skin"]]
    laid = splines.mapped(skin, skin[LANDMARK_VERTICES[:68]], face.vertices[face.landmarks], stiffness=0.3)
    laid = laid.astype(np.float32)
    squared = (laid**2).sum(1)[:, None] + (face.vertices**2).sum(1) - 2 * laid @ face.vertices.T
    near = np.argpartition(squared, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    distances = np.sqrt(np.take_along_axis(squared, near, axis=1).clip(1e-4))
    shares = 1 / distances / (1 / distances).sum(1, keepdims=True)
    shares *= (2 - 2 * distances.min(1, keepdims=True) / _REACH).clip(0, 1)
    unmoved = ((0, len(head.rest) - len(skin)), (0, 0))
    return {name: np.pad((shape[near] * shares[..., None]).sum(1), unmoved) for name, shape in face.shapes.items()}


def expressive_head(path: Path) -> Head:
    """A VALID head with the ICT shapes among its morphs. Only those that leave the lips and lids shut are of use."""
    head = Head(path)
    head.morphs |= _carried_over(path.parents[1])
    return head
