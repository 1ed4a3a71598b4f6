"""Answers encoded pictures with MediaPipe's mesh. Runs in MediaPipe's own environment.

Usage: worker.py TASK_FILE MODE FACES. A request is REQUEST and then the picture; a reply is one line of JSON.
"""

import json
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

REQUEST = struct.Struct("<Iq")  # length of the picture, time in milliseconds

# From an RGB picture and its time to each face's mesh and, where the model has them, its 4x4 pose and blendshapes.
Model = Callable[[Any, int], tuple[list[Any], list[Any], list[Any]]]


def face_landmarker(task: str, mode: str, faces: int) -> Model:
    import mediapipe as mp

    vision = mp.tasks.vision
    options = vision.FaceLandmarkerOptions(
        base_options=mp.tasks.BaseOptions(model_asset_path=task),
        running_mode=vision.RunningMode.VIDEO if mode == "video" else vision.RunningMode.IMAGE,
        num_faces=faces,
        output_face_blendshapes=mode != "still",
        output_facial_transformation_matrixes=True,
    )
    landmarker = vision.FaceLandmarker.create_from_options(options)

    def run(rgb: Any, milliseconds: int) -> tuple[list[Any], list[Any], list[Any]]:
        image = mp.Image(image_format=mp.ImageFormat.SRGB, data=rgb)
        found = landmarker.detect_for_video(image, milliseconds) if mode == "video" else landmarker.detect(image)
        return found.face_landmarks, found.facial_transformation_matrixes, found.face_blendshapes

    return run


def face_mesh() -> Model:
    import mediapipe as mp

    mesh = mp.solutions.face_mesh.FaceMesh()
    return lambda rgb, _: ([face.landmark for face in mesh.process(rgb).multi_face_landmarks or []], [], [])


def main(task: str, mode: str, faces: str) -> None:
    cv2.setNumThreads(1)
    model = face_mesh() if mode == "facemesh" else face_landmarker(task, mode, int(faces))
    while header := sys.stdin.buffer.read(REQUEST.size):
        length, milliseconds = REQUEST.unpack(header)
        encoded = np.frombuffer(sys.stdin.buffer.read(length), np.uint8)
        started = time.process_time()
        rgb: Any = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
        meshes, poses, blendshapes = model(rgb, milliseconds)
        cpu_seconds = time.process_time() - started
        height, width = rgb.shape[:2]
        pixels = [np.array([(p.x * width - 0.5, p.y * height - 0.5) for p in mesh]) for mesh in meshes]
        reply = {
            "meshes": [mesh.round(3).tolist() for mesh in pixels],
            "rotations": [pose[:3, :3].tolist() for pose in poses],
            "blendshapes": [{shape.category_name: shape.score for shape in face} for face in blendshapes],
            "cpu_seconds": cpu_seconds,
        }
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
