"""Blendshapes, sides and AU28 from pixels: on a head that no model was trained on, and in a real picture."""

import dataclasses

import numpy as np
import pytest

import mien
from mien.training.rendering.head import Shot
from mien.training.rendering.ict import blendshape_head
from support.stage import play

BACKGROUND = np.full((280, 280, 3), 120, np.uint8)
INCLUDE = ["blendshapes", "sides"]


@pytest.fixture(scope="module")
def head(heads):
    return blendshape_head(heads / "valid" / "X_AIAN_F_1.npz")


def after_rest(head, morphs, flip=False, **options):
    rest, act = (head.draw(Shot(morphs=shown), BACKGROUND)[:, :: -1 if flip else 1].copy() for shown in ({}, morphs))
    results = play(mien.Session(mirrored=flip, **options), [rest] * 8 + [act] * 5, step=0.1)
    return results[7].faces[0], results[-1].faces[0]


@pytest.mark.parametrize(
    "shape", ["jawOpen", "jawLeft", "mouthRight", "mouthPucker", "mouthFrownLeft", "mouthUpperUpRight", "eyeBlinkLeft"]
)
def test_a_shape_rests_at_zero_and_is_the_strongest_when_it_is_made(head, shape):
    rest, act = after_rest(head, {shape: 0.8}, include=INCLUDE)
    assert not any(rest.blendshapes.values())
    assert max(act.blendshapes, key=lambda name: act.blendshapes[name] or 0) == shape


@pytest.mark.parametrize("flip", [False, True])
def test_a_smile_on_the_left_is_on_the_left_in_a_mirror_too(head, flip):
    _, face = after_rest(head, {"mouthSmileLeft": 0.8}, flip, include=INCLUDE)
    assert face.aus["AU12"].left > face.aus["AU12"].right + 2
    assert face.blendshapes["mouthSmileLeft"] > face.blendshapes["mouthSmileRight"] + 0.4


def test_lips_that_are_rolled_in_are_au28_and_pressed_ones_are_not(head):
    assert after_rest(head, {"mouthRollLower": 1, "mouthRollUpper": 1})[1].aus["AU28"].present
    assert not after_rest(head, {"mouthPressLeft": 1.4, "mouthPressRight": 1.4})[1].aus["AU28"].present


def test_asking_for_them_changes_nothing_else(portrait):
    (plain,), (face,) = (mien.analyze(portrait, include=include).faces for include in ([], INCLUDE))
    aus = {name: unit and dataclasses.replace(unit, left=None, right=None) for name, unit in face.aus.items()}
    assert face.blendshapes["jawOpen"] is not None
    assert dataclasses.replace(face, aus=aus, blendshapes=None) == plain


def test_a_tracker_that_has_only_points_gives_none_of_them(portrait):
    (face,) = mien.analyze(portrait, tracker="tree", include=INCLUDE).faces
    assert (face.blendshapes, face.aus["AU12"].left, face.aus["AU28"]) == (None, None, None)
