"""Makes image and video files for the tests."""

import io
import struct
import zlib
from fractions import Fraction

import av
import numpy as np
from PIL import Image


def encoded(picture, kind="JPEG", mode=None, **options):
    """A grey or BGR picture as a file's bytes."""
    image = Image.fromarray(picture[..., ::-1] if picture.ndim == 3 else picture)
    file = io.BytesIO()
    (image.convert(mode, palette=Image.Palette.ADAPTIVE) if mode else image).save(file, kind, **options)
    return file.getvalue()


def png_claiming(width, height):
    """A small PNG whose header gives another size."""
    png = encoded(np.zeros((16, 16), np.uint8), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def write_video(path, pictures, milliseconds=None, codec="libx264", prepare=None):
    """25 frames a second unless `milliseconds` gives each frame's time. `prepare` may change the stream."""
    tick = Fraction(1, 1000 if milliseconds else 25)
    # With its index at the front, an MP4 that is cut off can still be opened.
    with av.open(f"file:{path}", "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(codec, 25)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for picture, stamp in zip(pictures, milliseconds or range(len(pictures)), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def noise(count):
    """Small frames that each take about as many bytes, so that half of a file holds half of them."""
    return list(np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8))


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path
