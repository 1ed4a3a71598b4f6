from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import mien
from mien.export.drawing import draw, draw_on
from mien.frames.planes import Planes
from mien.frames.video import read_video
from support import analysing
from support.media import write_video

analyze = analysing.analyze


def test_drawing_on_planes_looks_like_drawing_in_colour(portrait):
    result = mien.analyze(portrait)
    drawn = cv2.cvtColor(draw_on(Planes.of(portrait), result).stacked, cv2.COLOR_YUV2BGR_I420)
    expected, marked = draw(portrait, result), (draw(portrait, result) != portrait).any(axis=2)
    assert cv2.absdiff(drawn, expected)[marked].mean() < 0.2 * cv2.absdiff(portrait, expected)[marked].mean()


def tagged(pixels, **tags):
    def prepare(stream):
        stream.pix_fmt = pixels
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    return prepare


KINDS = {
    "BT.709": tagged("yuv420p", colorspace=1),
    "full range": tagged("yuvj420p", color_range=2),
    "full range 4:2:2": tagged("yuvj422p", color_range=2),
    "HLG in 10 bits": tagged("yuv420p10le", colorspace=9, color_primaries=9, color_trc=18),
    "grey": tagged("gray"),
    "wide pixels": tagged("yuv420p", sample_aspect_ratio=Fraction(4, 3)),
    "turned by a phone": lambda stream: stream.set_display_rotation(90),
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_overlay_shows_the_picture_as_its_source_does(analyze, kind):
    ramp = np.linspace((10, 60, 250), (240, 160, 20), 96).astype(np.uint8)
    write_video("in.mp4", [np.tile(ramp, (64, 1, 1))] * 2, prepare=KINDS[kind])
    assert analyze("in.mp4", "--overlay", "out.mp4")[0]
    source, overlay = (next(read_video(name)).colour() for name in ("in.mp4", "out.mp4"))
    assert cv2.absdiff(source, overlay).mean() < 3
    with av.open("in.mp4") as before, av.open("out.mp4") as after:
        assert next(after.decode()).color_trc == next(before.decode()).color_trc


def test_an_overlay_does_not_depend_on_the_number_of_cores(analyze, portrait, tmp_path):
    write_video("in.mp4", [np.roll(portrait, 3 * shift, 0) for shift in range(6)])
    for jobs in (1, 4):
        analyze("in.mp4", "--overlay", f"{jobs}.mp4", f"--jobs={jobs}")
    assert (tmp_path / "1.mp4").read_bytes() == (tmp_path / "4.mp4").read_bytes()
