"""Sends results over OSC: the VMC protocol for avatars, and plain signals and events.

docs/api/command.md#osc lists them.
"""

import dataclasses
import itertools
import math
import re
import socket
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import cv2
import numpy as np
from pythonosc.osc_message_builder import build_msg

from mien.affect import cues
from mien.errors import MienError
from mien.geometry.pose import Pose, mirrored
from mien.results import BLENDSHAPES, Event, Face, FrameResult, HeadPose

Message = tuple[str, list[str | int | float]]

_HEAD_ABOVE_NECK = 0.08  # metres, in a typical avatar. A bone's message must have its position.
_CALIBRATED, _NORMAL_MODE = 3, 0  # as VMC numbers them
_BUNDLE_HEAD = b"#bundle\0" + (1).to_bytes(8)  # The time tag 1 means at once.
_BUNDLE_BYTES = 1400  # With the headers of IP and UDP, a packet stays within VMC's 1,500.


class OscSender:
    def __init__(self, address: str, is_mirrored: bool, notify: Callable[[str], None]) -> None:
        """`address` is HOST:PORT. `notify` is told if messages cannot be sent."""
        self._address, self._mirrored, self._notify = address, is_mirrored, notify
        family, self._receiver = _resolved(address)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._slots: dict[int, int] = {}  # by the face's id
        self._failing = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def send(self, result: FrameResult) -> None:
        try:
            for packet in _packets(self.messages(result)):
                self._socket.sendto(packet, self._receiver)
        except OSError as error:  # The network may come back, and the other outputs go on.
            if not self._failing:
                self._notify(f"cannot send to {self._address}: {error.strerror}")
            self._failing = True
        else:
            self._failing = False

    def messages(self, result: FrameResult) -> list[Message]:
        """An address has a face's slot and not its id, so that a patch still works when the person comes back."""
        gone = {event.face for event in result.events if event.type == "face_lost"}
        lost = {face_id: self._slots.pop(face_id) for face_id in list(self._slots) if face_id in gone}
        for face in result.faces:
            if face.id not in self._slots:
                self._slots[face.id] = next(slot for slot in itertools.count() if slot not in self._slots.values())
        slots = {**self._slots, **lost}
        messages = [_event(event, slots[event.face]) for event in result.events if event.face in slots]
        # A face that is briefly out of sight keeps its slot, and so its avatar.
        first = min(self._slots, key=self._slots.__getitem__, default=None)
        messages += _vmc(next((face for face in result.faces if face.id == first), None), result.t, self._mirrored)
        for face in result.faces:
            messages += [(f"/mien/{self._slots[face.id]}/{name}", values) for name, values in _signals(face, result)]
        return [*messages, ("/mien/frame", [result.t, len(result.faces)])]


def _packets(messages: list[Message]) -> Iterator[bytes]:
    """VMC's receivers must take bundles. Others need not."""
    for is_vmc, run in itertools.groupby(messages, lambda message: message[0].startswith("/VMC/")):
        built = (build_msg(*message).dgram for message in run)
        yield from _bundles(built) if is_vmc else built


def _bundles(messages: Iterable[bytes]) -> Iterator[bytes]:
    """The library's builder would parse each message again, which costs more than the bundles save."""
    bundle = _BUNDLE_HEAD
    for message in messages:
        element = len(message).to_bytes(4) + message
        if len(bundle) + len(element) > _BUNDLE_BYTES:
            yield bundle
            bundle = _BUNDLE_HEAD
        bundle += element
    yield bundle


def _resolved(address: str) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    """Once, because a name would be looked up for each message. Most receivers listen only on IPv4."""
    parts = re.fullmatch(r"\[?(.+?)\]?:(\d{1,5})", address)
    if not parts or not 0 < int(parts[2]) < 2**16:
        raise MienError("bad_option", f"osc: {address!r} is not HOST:PORT, such as 127.0.0.1:39539")
    try:
        found = socket.getaddrinfo(parts[1], parts[2], type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise MienError("bad_option", f"osc: the host {parts[1]} is unknown") from None
    family, *_, receiver = min(found, key=lambda one: one[0] != socket.AF_INET)
    return family, receiver


def _event(event: Event, slot: int) -> Message:
    values = (getattr(event, one.name) for one in dataclasses.fields(event) if one.name not in ("type", "face"))
    return f"/mien/{slot}/event/{event.type}", [value for value in values if value is not None] or [1]


def _signals(face: Face, result: FrameResult) -> Iterator[Message]:
    """What is unknown is not sent."""
    x, y, width, height = face.box
    yield "id", [face.id]
    yield "box", [x / result.width, y / result.height, width / result.width, height / result.height]
    for name in ("pose", "position", "gaze", "eyes"):
        if (signal := getattr(face, name)) and None not in (values := dataclasses.astuple(signal)):
            yield name, list(map(float, values))
    for name, unit in face.aus.items():
        if unit:
            yield f"au/{name}", [float(unit.intensity)]
    for cue in cues.NAMES:
        yield f"cue/{cue}", [int(cue in face.cues)]
    if face.state:
        yield "state", [face.state.label]


def _vmc(face: Face | None, t: float, is_mirrored: bool) -> Iterator[Message]:
    yield "/VMC/Ext/OK", [1, _CALIBRATED, _NORMAL_MODE, int(face is not None)]
    yield "/VMC/Ext/T", [float(t)]
    if face:
        yield "/VMC/Ext/Bone/Pos", ["Head", 0.0, _HEAD_ABOVE_NECK, 0.0, *_quaternion(face.pose, is_mirrored)]
    # An avatar keeps a shape until it is told otherwise, so one that is unknown goes back to rest.
    shapes = (face.blendshapes if face else None) or {}
    for name in BLENDSHAPES:
        yield "/VMC/Ext/Blend/Val", [name, float(shapes.get(name) or 0)]
    yield "/VMC/Ext/Blend/Apply", []


def _quaternion(pose: HeadPose, is_mirrored: bool) -> list[float]:
    """x, y, z and w. Unity's axes are the camera's, each reversed, which leaves a rotation's matrix as it is."""
    rotation = Pose(pose.yaw, pose.pitch, pose.roll).rotation()
    turn = cv2.Rodrigues(mirrored(rotation) if is_mirrored else rotation)[0].ravel()
    angle = float(np.linalg.norm(turn))
    return [*(turn * math.sin(angle / 2) / (angle or 1)).tolist(), math.cos(angle / 2)]
