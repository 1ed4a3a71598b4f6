"""A VALID head: shaped by morphs, posed, lit and drawn. Lengths are centimetres along the camera's axes."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Integers, Pixels, Points
from mien.errors import MienError
from mien.geometry.pose import Pose
from mien.training.rendering import raster

TO_CAMERA_AXES = np.array([1, -1, -1], np.float32)
_FACE_CENTRE = np.array([0, 3.5, -1], np.float32)
_SUPERSAMPLING = 2
# The vertices nearest to the 70 landmarks, from `anchors.find_anchors` on one head.
LANDMARK_VERTICES = [
    2579, 2665, 2741, 3154, 3291, 3398, 3448, 3498, 4411, 4575, 4621, 4698, 5771, 733, 732, 789, 5267, 2645, 2533,
    2448, 2444, 3807, 5660, 5608, 5223, 5181, 5234, 1977, 1840, 1784, 1738, 1430, 1345, 5938, 1417, 1413, 2211,
    2160, 2156, 2149, 2143, 2338, 1384, 5427, 5442, 5419, 5454, 5457, 2711, 1263, 1102, 1067, 1046, 3340, 5866,
    6346, 4648, 4642, 4430, 3376, 1318, 1099, 3031, 3034, 3076, 3117, 3119, 3121, 7621, 7420,
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Shot:
    pose: Pose = field(default=Pose(0, 0, 0))
    morphs: Mapping[str, float] = field(default_factory=dict)
    gaze: Pose = field(default=Pose(0, 0, 0))
    proportions: tuple[float, float, float] = (1, 1, 1)
    distance: float = 70
    field_of_view: float = 27  # centimetres across the picture's height, at the face
    light: tuple[float, float, float] = (-0.3, -0.5, -0.8)  # towards the lamp
    ambient: float = 0.55
    gloss: float = 15
    hair: bool = True


@dataclass(frozen=True, slots=True)
class _Surface:
    triangles: Integers
    uv: Floats
    texture: Pixels
    welded: Integers

    @classmethod
    def of(cls, vertices: Floats, triangles: Integers, uv: Floats, texture: Path) -> "_Surface":
        _, first, inverse = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
        return cls(triangles.astype(np.int32), uv, datasets.read(texture, colour=True), first[inverse.ravel()])


class Head:
    def __init__(self, path: Path) -> None:
        arrays = {**np.load(path.with_name("topology.npz")), **np.load(path)}
        self.parts = {
            str(name): slice(*span)
            for name, span in zip(arrays["part_names"], arrays["part_vertex_ranges"], strict=True)
        }
        self.rest = arrays["vertices"] * TO_CAMERA_AXES
        self.morphs = dict(zip(arrays["morph_names"].tolist(), arrays["morph_deltas"] * TO_CAMERA_AXES, strict=True))
        self._joints = dict(zip(arrays["joint_names"].tolist(), arrays["joints"] * TO_CAMERA_AXES, strict=True))
        self._turns_with_head = arrays["head_weight"].astype(np.float32)[:, None]
        self._skin = _Surface.of(self.rest, arrays["faces"], arrays["uv"], path.with_suffix(".jpg"))
        self._hair: tuple[Floats, _Surface] | None = None
        if "hair_vertices" in arrays:
            hair, texture = arrays["hair_vertices"] * TO_CAMERA_AXES, path.with_name(f"{path.stem}_hair.jpg")
            self._hair = hair, _Surface.of(hair, arrays["hair_faces"], arrays["hair_uv"], texture)
        self._shade = self._mouth_shade()

    def _mouth_shade(self) -> Floats:
        """Without shadows an open mouth would be as bright as a cheek, so darken it with depth."""
        shade = np.ones(len(self.rest), np.float32)
        mouth = slice(self.parts["teeth_upper"].start, None)
        depth = self.rest[mouth, 2] - self.rest[mouth, 2].min()
        shade[mouth] = 0.85 * np.exp(-depth / 2)
        return shade

    def working_morphs(self) -> set[str]:
        """Those that move the skin. Two VALID heads lack most, and one of them opens its teeth behind shut lips."""
        return {name for name, deltas in self.morphs.items() if deltas[self.parts["skin"]].any()}

    def crossed(self, other: "Head", share: float, resting: Mapping[str, float]) -> "Head":
        """A new person in this one's skin, with a `share` of the other's shape, whose face rests in these morphs."""
        child = copy.copy(self)
        child.morphs = {name: own + (other.morphs[name] - own) * np.float32(share) for name, own in self.morphs.items()}
        child._joints = {name: own + (other._joints[name] - own) * share for name, own in self._joints.items()}
        child.rest = self.rest + (other.rest - self.rest) * np.float32(share)
        child.rest, child._hair = child.shaped(Shot(morphs=resting)), None
        return child

    def shaped(self, shot: Shot) -> Floats:
        """The vertices with the shot's expression and gaze, still facing the camera."""
        vertices = self.rest.copy()
        for name, weight in shot.morphs.items():
            vertices += np.float32(weight) * self.morphs[name]
        for part, joint in (("eye_L", "LeftEye"), ("eye_R", "RightEye")):
            eye, pivot = self.parts[part], self._joints[joint]
            vertices[eye] = (vertices[eye] - pivot) @ shot.gaze.rotation().T + pivot
        return np.asarray(vertices)

    def placed(self, vertices: Floats, shot: Shot, share: Floats | float = 1.0) -> Floats:
        """Turned about the neck, then moved so that the face's centre is on the camera's axis."""
        turn = (shot.pose.rotation() * shot.proportions).T.astype(np.float32)
        pivot = self._joints["Head"].astype(np.float32)
        upright = vertices - pivot
        return np.asarray(upright + share * (upright @ turn - upright) - (_FACE_CENTRE - pivot) @ turn, np.float32)

    def draw(self, shot: Shot, background: Pixels) -> Pixels:
        colours = np.asarray(cv2.resize(background, None, fx=_SUPERSAMPLING, fy=_SUPERSAMPLING), np.uint8)
        depths: Floats = np.full(colours.shape[:2], np.inf, np.float32)
        skin = self.placed(self.shaped(shot), shot, self._turns_with_head)
        _draw(self._skin, skin, self._shade, shot, (colours, depths))
        if self._hair and shot.hair:
            _draw(self._hair[1], self.placed(self._hair[0], shot), 1.0, shot, (colours, depths))
        return np.asarray(cv2.resize(colours, background.shape[1::-1], interpolation=cv2.INTER_AREA))


def project(placed: Floats, shot: Shot, shape: tuple[int, ...]) -> Points:
    pixels_per_centimetre = shape[0] / shot.field_of_view * shot.distance / (shot.distance + placed[:, 2])
    return np.asarray(
        (placed[:, 0] + 1j * placed[:, 1]) * pixels_per_centimetre + complex(shape[1] - 1, shape[0] - 1) / 2
    )


def _draw(surface: _Surface, placed: Floats, shade: Floats | float, shot: Shot, canvas: tuple[Pixels, Floats]) -> None:
    normals = raster.vertex_normals(placed, surface.triangles, surface.welded)
    light = np.array(shot.light, np.float32) / np.linalg.norm(shot.light)
    halfway = light - np.array([0, 0, 1], np.float32)  # between the lamp and the camera
    halfway /= np.linalg.norm(halfway)
    sky = 0.75 - 0.25 * normals[:, 1] - 0.15 * normals[:, 2]
    diffuse = shade * (shot.ambient * sky + (1.2 - shot.ambient) * (normals @ light).clip(0))
    specular = shade * shot.gloss * np.exp(24 * (normals @ halfway - 1))
    at = project(placed, shot, canvas[1].shape)
    vertices = np.column_stack([at.real, at.imag, placed[:, 2], surface.uv, diffuse, specular]).astype(np.float32)
    raster.draw(vertices, surface.triangles, surface.texture, *canvas)


def head_files(heads: Path, *, held_out: bool = False) -> list[Path]:
    """The `X_*` heads are kept out of training, for tests."""
    found = sorted(path for path in (heads / "valid").glob("[!.]*_?_?.npz") if path.name.startswith("X_") == held_out)
    if not found:
        raise MienError("missing_input", f"{heads / 'valid'} holds no {'X_* ' if held_out else ''}heads")
    return found
