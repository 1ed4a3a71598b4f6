"""The skin of the ICT-FaceKit head, whose shapes follow FACS, and those shapes carried over to the VALID heads."""

import functools
from collections.abc import Mapping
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
_SIDES = {"L": "Left", "R": "Right"}
# The blendshapes that move teeth or lids are VALID's own morphs, at the weight that moves as far as ICT's shape.
_OWN_MORPHS = {
    "jawOpen": ("MouthOpen", 1.7),
    "jawForward": ("JawFront", 1.7),
    "jawLeft": ("Ljaw", 2.2),
    "jawRight": ("Rjaw", 2.2),
    "eyeBlinkLeft": ("LeyeClose", 1.0),
    "eyeBlinkRight": ("ReyeClose", 1.0),
    "eyeWideLeft": ("LeyeOpen", 1.0),
    "eyeWideRight": ("ReyeOpen", 1.0),
}
_UNUSED = ("eyeLook", "PupilDilate", "cheekRaiser")
_TEETH_BEHIND_ROLLED_LIPS = 1.2  # centimetres that they give way, or they would come through the skin


class IctFace:
    """Centimetres along the camera's axes. A shape moves both sides of the face, unless its name ends in one."""

    def __init__(self, heads: Path) -> None:
        with np.load(heads / "ict" / "ict_facekit.npz") as arrays:
            self.vertices: Floats = arrays["vertices"][:_FACE] * TO_CAMERA_AXES
            self.triangles = arrays["faces"][arrays["faces"].max(axis=1) < _FACE].astype(np.int32)
            self.landmarks = arrays["landmark68"]
            self.identities: Floats = arrays["identity_deltas"][:, :_FACE] * TO_CAMERA_AXES
            self.shapes: dict[str, Floats] = {}
            for name, deltas in zip(arrays["expression_names"].tolist(), arrays["expression_deltas"], strict=True):
                both, _, side = name.partition("_")
                for whole in {both, both + _SIDES.get(side, "")}:
                    self.shapes[whole] = self.shapes.get(whole, 0) + deltas[:_FACE] * TO_CAMERA_AXES
        # The sneer parts the lips, which neither a warp nor a carried-over shape can do, so it ends at the upper lip.
        nose, lip = self.vertices[self.landmarks[[lm.NOSE_TIP, lm.UPPER_LIP_INNER]], 1]
        for side in ("", *_SIDES.values()):
            self.shapes[f"noseSneer{side}"] *= ((lip - self.vertices[:, 1:2]) / (lip - nose)).clip(0, 1)


ict_face = functools.cache(IctFace)


def _carried(heads: Path, shapes: Mapping[str, Floats], jaw_open: float) -> dict[str, Floats]:
    """Each VALID skin vertex moves as the ICT vertices near it do, once a spline has laid the landmarks together."""
    face, head = ict_face(heads), Head(heads / "valid" / f"{_REFERENCE_HEAD}.npz")
    morph, weight = _OWN_MORPHS["jawOpen"]
    skin = (head.rest + jaw_open * weight * head.morphs[morph])[head.parts["skin"]]
    target = face.vertices + jaw_open * face.shapes["jawOpen"]
    laid = splines.mapped(skin, skin[LANDMARK_VERTICES[:68]], target[face.landmarks], stiffness=0.3)
    laid = laid.astype(np.float32)
    squared = (laid**2).sum(1)[:, None] + (target**2).sum(1) - 2 * laid @ target.T
    near = np.argpartition(squared, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    distances = np.sqrt(np.take_along_axis(squared, near, axis=1).clip(1e-4))
    shares = 1 / distances / (1 / distances).sum(1, keepdims=True)
    shares *= (2 - 2 * distances.min(1, keepdims=True) / _REACH).clip(0, 1)
    unmoved = ((0, len(head.rest) - len(skin)), (0, 0))
    return {name: np.pad((shape[near] * shares[..., None]).sum(1), unmoved) for name, shape in shapes.items()}


@functools.cache
def _two_sided(heads: Path) -> dict[str, Floats]:
    shapes = ict_face(heads).shapes
    return _carried(heads, {name: shapes[name] for name in shapes if not name.endswith((*_SIDES.values(),))}, 0)


def expressive_head(path: Path) -> Head:
    """A VALID head with the ICT shapes among its morphs. Only those that leave the lips and lids shut are of use."""
    head = Head(path)
    head.morphs |= _two_sided(path.parents[1])
    return head


@functools.cache
def _blendshapes(heads: Path) -> dict[str, Floats]:
    """Matched with both mouths open, so that each lip finds its own."""
    shapes = ict_face(heads).shapes
    wanted = {name: shapes[name] for name in shapes if f"{name}Left" not in shapes and not name.startswith(_UNUSED)}
    return _carried(heads, wanted | {"mouthClose": shapes["jawOpen"] + shapes["mouthClose"]}, 0.5)


def blendshape_head(path: Path) -> Head:
    """A VALID head with ARKit's blendshapes among its morphs, but for the tongue and the directions of the eyes.

    `browInnerUp` and `cheekPuff` have a morph for each side.
    """
    head = Head(path)
    head.morphs |= _blendshapes(path.parents[1])
    head.morphs |= {name: weight * head.morphs[morph] for name, (morph, weight) in _OWN_MORPHS.items()}
    # It shuts the lips over an open jaw, so it must undo this head's own opening.
    head.morphs["mouthClose"] = closing = head.morphs["mouthClose"].copy()
    closing[head.parts["skin"]] -= head.morphs["jawOpen"][head.parts["skin"]]
    for name, teeth in (("mouthRollUpper", "teeth_upper"), ("mouthRollLower", "teeth_lower_tongue")):
        head.morphs[name] = rolled = head.morphs[name].copy()
        rolled[head.parts[teeth], 2] = _TEETH_BEHIND_ROLLED_LIPS
    return head
