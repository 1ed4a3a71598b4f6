"""Gives a real face another expression: the ICT skin is laid on its landmarks, and drawn again with shapes applied."""

from collections.abc import Mapping

import cv2
import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry import splines
from mien.geometry.crop import halved
from mien.geometry.pose import Pose
from mien.training.rendering import raster
from mien.training.rendering.ict import IctFace

_STIFFNESS = 1e-4
_SWAY = 4.0  # degrees: the standard deviation of the turn that comes with every warp
_FADE = (7.0, 9.5)  # centimetres from the nose, over which the motion dies away


class WarpableFace:
    def __init__(self, face: IctFace, picture: Pixels, points: Points, rotation: Floats) -> None:
        self._face, self._rotation = face, rotation.astype(np.float32)
        self._picture = cv2.cvtColor(
            cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR
        )
        self._centred = face.vertices - face.vertices[face.landmarks[lm.INNER_51]].mean(0)
        turned = self._centred @ self._rotation.T
        knots, targets = turned[face.landmarks, :2], lm.as_pairs(2 * points[:68] + 1 + 1j)
        self._scale = targets[lm.INNER_51].std(0).sum() / knots[lm.INNER_51].std(0).sum()
        # In tens of centimetres, where the radial terms keep their digits.
        self._laid = splines.mapped(turned[:, :2] / 10, knots / 10, targets, _STIFFNESS)
        self._depth = turned[:, 2]
        self._freedom = np.interp(np.linalg.norm(self._centred, axis=1), _FADE, (1, 0))[:, None]

    def draw(self, morphs: Mapping[str, float], rng: np.random.Generator) -> tuple[Pixels, Points]:
        """The picture, and its 68 points. Every picture is bent a little, so that bending alone means nothing."""
        face = self._face
        moved = np.tensordot(rng.normal(0, 0.06, 12).astype(np.float32), face.identities[:12], 1)
        for name, weight in morphs.items():
            moved += np.float32(weight) * face.shapes[name]
        sway = Pose(rng.normal(0, _SWAY), rng.normal(0, _SWAY), 0).rotation() - np.eye(3)
        shift = (moved + self._centred @ sway.T) @ self._rotation.T * self._freedom
        at = self._laid + self._scale * shift[:, :2]

        light = np.array([rng.normal(0, 0.4), rng.normal(-0.5, 0.3), -0.8], np.float32) @ self._rotation
        before, after = (
            1.3 + raster.vertex_normals(shape, face.triangles, np.arange(len(at))) @ light / np.linalg.norm(light)
            for shape in (face.vertices, face.vertices + moved)
        )
        size = np.array(self._picture.shape[1::-1])
        uv = (self._laid / size).clip(0, 0.999)
        vertices = np.column_stack([at - 0.5, self._depth, uv, (after / before).clip(0.6, 1.3), np.zeros(len(at))])
        canvas, depths = self._picture.copy(), np.full(self._picture.shape[:2], np.inf, np.float32)
        raster.draw(vertices.astype(np.float32), face.triangles, self._picture, canvas, depths)
        return halved(np.ascontiguousarray(canvas[..., 0])), lm.as_points(at[face.landmarks]) / 2 - 0.5 - 0.5j
