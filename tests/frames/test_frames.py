import contextlib
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

import mien
from mien.frames.frame import Frame
from mien.frames.header import MAX_BYTES, read_header
from support.media import encoded, png_claiming

KINDS = ["JPEG", "PNG", "WEBP", "BMP", "PPM"]


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def deep(picture, bits):
    return picture.astype(np.uint16) << (bits - 8)


def refusal(image):
    with pytest.raises(mien.MienError) as caught:
        Frame(image)
    return caught.value.code


FORMS = {
    "grey JPEG": lambda picture: encoded(grey(picture)),
    "CMYK JPEG": lambda picture: encoded(picture, mode="CMYK"),
    "progressive JPEG": lambda picture: encoded(picture, progressive=True),
    "PNG with alpha": lambda picture: encoded(picture, "PNG", "RGBA"),
    "grey PNG with alpha": lambda picture: encoded(picture, "PNG", "LA"),
    "palette PNG": lambda picture: encoded(picture, "PNG", "P"),
    "16-bit PNG": lambda picture: cv2.imencode(".png", deep(picture, 16))[1].tobytes(),
    "10 bits in a 16-bit colour PNG": lambda picture: cv2.imencode(".png", deep(picture, 10))[1].tobytes(),
    "10 bits in a 16-bit PNG": lambda picture: encoded(deep(grey(picture), 10), "PNG"),
    "WebP": lambda picture: encoded(picture, "WEBP"),
    "WebP with alpha": lambda picture: encoded(picture, "WEBP", "RGBA", lossless=True, method=0),
    "BMP": lambda picture: encoded(picture, "BMP"),
    "PGM": lambda picture: encoded(grey(picture), "PPM"),
    "10-bit PGM": lambda picture: b"P5 640 480 1023\n" + deep(grey(picture), 10).astype(">u2").tobytes(),
    "memoryview": lambda picture: memoryview(encoded(picture)),
    "cv2.imencode's array": lambda picture: cv2.imencode(".jpg", picture)[1],
    "BGR array": lambda picture: picture,
    "BGRA array": lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA),
    "one-channel array": lambda picture: grey(picture)[..., None],
    "column-major array": np.asfortranarray,
    "big-endian array": lambda picture: deep(picture, 16).astype(">u2"),
    "array with gaps": lambda picture: np.repeat(picture[::-1], 2, axis=1)[::-1, ::2],
    "PNG with a large profile": lambda picture: encoded(picture, "PNG", icc_profile=bytes(1_500_000)),
    "PGM with comments": lambda picture: b"P5\n# 9 by 9\n640 # wide\n480\n255\n" + grey(picture).tobytes(),
    "12 bits in a uint16 array": lambda picture: deep(picture, 12),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_face_of_a_plain_jpeg(portrait, form):
    image = FORMS[form](portrait)
    assert cv2.absdiff(Frame(image).pixels, grey(portrait)).mean() < 4
    (plain,), (face,) = (mien.analyze(each, faces=1).faces for each in (encoded(portrait), image))
    assert np.abs(np.subtract(face.landmarks, plain.landmarks)).mean() < 1.5


@pytest.mark.parametrize("place", [(0, 0), (101, 203)])
def test_a_hot_pixel_is_clipped_and_does_not_darken_the_rest(portrait, place):
    expected = grey(portrait)
    image = deep(expected, 10)
    image[place], expected[place] = 0xFC00, 255
    assert np.array_equal(Frame(image).pixels, expected)


# How a camera stores an upright picture under each value of the tag.
STORED = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).T,
    8: lambda upright: np.rot90(upright, -1),
}


def tagged(upright, orientation, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(STORED[orientation](upright), kind, exif=exif, quality=95)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_the_exif_orientation_is_applied_once(portrait, kind, orientation):
    frame = Frame(tagged(grey(portrait), orientation, kind))
    assert (frame.width, frame.height) == (640, 480)
    assert cv2.absdiff(frame.pixels, grey(portrait)).mean() < 1.5


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_a_reduced_jpeg_is_upright_and_can_be_sharpened(portrait, factor, orientation):
    frame = Frame(
        tagged(grey(portrait), orientation, "JPEG"), lambda width, height: factor * width * height / (640 * 480)
    )
    assert (frame.width, frame.height, frame.reduction) == (640, 480, factor)
    small = cv2.resize(grey(portrait), None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(frame.pixels, small).mean() < 1.5
    frame.decode_at_least(1)
    assert cv2.absdiff(frame.pixels, grey(portrait)).mean() < 1.5


def test_a_jpeg_of_odd_size_keeps_its_size(portrait):
    frame = Frame(encoded(portrait[:479, :637]), lambda *_: 8)
    assert (frame.width, frame.height) == (637, 479)


BAD = {
    "empty": (b"", "empty_image"),
    "text": (b"Not a picture, only some words.", "bad_image"),
    "GIF": (encoded(np.zeros((32, 32), np.uint8), "GIF"), "bad_image"),
    "1x1": (encoded(np.zeros((1, 1), np.uint8), "PNG"), "image_too_small"),
    "oversized": (png_claiming(8001, 8000), "image_too_large"),
    "wider than the decoder takes": (b"P5 2000000 16 255\n" + bytes(100), "bad_image"),
    "a path": ("face.jpg", "bad_image"),
    "None": (None, "bad_image"),
    "floats": (np.zeros((32, 32)), "bad_image"),
    "flattened pixels": (np.zeros(32 * 32, np.uint8), "bad_image"),
    "channels first": (np.zeros((3, 32, 32), np.uint8), "bad_image"),
    "empty array": (np.zeros((0, 0), np.uint16), "image_too_small"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_a_named_error_and_the_session_lives(portrait, name):
    image, code = BAD[name]
    session, undisturbed = mien.Session(), mien.Session()
    session.update(portrait, 0.0)
    undisturbed.update(portrait, 0.0)
    with pytest.raises(mien.MienError) as caught:
        session.update(image, 0.04)
    assert caught.value.code == code
    assert session.update(portrait, 0.04) == undisturbed.update(portrait, 0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_image_is_refused_wherever_it_ends(portrait, kind):
    whole = encoded(portrait, kind)
    assert {refusal(whole[:end]) for end in (2, 12, 30, 700, len(whole) // 2, len(whole) - 100)} == {"bad_image"}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=150)
@given(damage=st.dictionaries(st.integers(0, 55), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_header_raises_only_named_errors(portrait, kind, damage):
    image = bytearray(encoded(portrait[:32, :32], kind))
    for place, byte in damage.items():
        image[place] = byte
    with contextlib.suppress(mien.MienError):
        assert Frame(image).pixels.dtype == np.uint8


def jpeg_claiming(width, height):
    jpeg = encoded(np.zeros((16, 16), np.uint8))
    size_at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size_at] + struct.pack(">HH", height, width) + jpeg[size_at + 4 :]


def bmp_claiming(width, height):
    bmp = encoded(np.zeros((16, 16), np.uint8), "BMP")
    return bmp[:18] + struct.pack("<ii", width, height) + bmp[26:]


def webp_claiming(width, height):
    webp = encoded(np.zeros((16, 16), np.uint8), "WEBP", lossless=True)
    return webp[:21] + struct.pack("<I", width - 1 | (height - 1) << 14) + webp[25:]


def pgm_claiming(width, height):
    return b"P5 %d %d 255\n" % (width, height) + bytes(256)


@pytest.mark.parametrize("claiming", [png_claiming, jpeg_claiming, bmp_claiming, webp_claiming, pgm_claiming])
def test_an_oversized_image_is_refused_before_anything_is_decoded(monkeypatch, claiming):
    decoded = []
    monkeypatch.setattr(cv2, "imdecode", lambda *_: decoded.append("OpenCV"))
    assert {refusal(claiming(side, side)) for side in (8001, 11_000, 16_000)} == {"image_too_large"}
    assert decoded == []
    refusal(claiming(8000, 8000))
    assert decoded == ["OpenCV"]


def test_too_many_bytes_are_refused_whatever_the_header_says(portrait):
    assert refusal(encoded(portrait).ljust(MAX_BYTES + 1)) == "image_too_large"


def test_a_face_beyond_16_bit_coordinates_in_a_panorama_is_found(portrait):
    panorama = np.full((240, 40_000), 128, np.uint8)
    panorama[:, 39_000:39_320] = grey(portrait)[::2, ::2]
    (face,), (alone,) = mien.analyze(panorama).faces, mien.analyze(panorama[:, 39_000:39_320]).faces
    assert np.subtract(face.box, alone.box) == pytest.approx([39_000, 0, 0, 0], abs=1.5)


ODD = np.zeros((37, 300, 3), np.uint8)
HEADERS = {kind: encoded(ODD, kind) for kind in KINDS} | {
    "lossless WebP": encoded(ODD, "WEBP", lossless=True),
    "extended WebP": encoded(ODD, "WEBP", xmp=b"<x/>"),
    "top-down BMP": encoded(ODD, "BMP")[:22] + struct.pack("<i", -37) + encoded(ODD, "BMP")[26:],
    "OS/2 BMP": b"BM" + struct.pack("<I4xIIHHHH", 26 + ODD.size, 26, 12, 300, 37, 1, 24) + ODD.tobytes(),
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_header_gives_the_size_that_is_decoded(name):
    assert read_header(HEADERS[name])[:2] == Frame(HEADERS[name]).pixels.shape[::-1] == (300, 37)


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def test_a_pngs_metadata_never_reaches_the_decoder(monkeypatch, portrait):
    png, text = encoded(grey(portrait), "PNG"), chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(2_000_000)))
    given_to_it, decode = [], cv2.imdecode
    monkeypatch.setattr(cv2, "imdecode", lambda data, flags: given_to_it.append(bytes(data)) or decode(data, flags))
    frame = Frame(png[:33] + text + png[33:-12] + text + png[-12:] + b"and a trailer")
    assert given_to_it == [png]
    assert np.array_equal(frame.pixels, grey(portrait))


def test_a_large_png_is_refused_if_it_holds_more_than_its_pixels():
    noise = np.random.default_rng(0).integers(0, 2**16, (400, 400, 4), np.uint16)
    png = cv2.imencode(".png", noise)[1].tobytes()
    assert len(png) > 2**20
    assert Frame(png).width == 400
    assert refusal(png[:8] + chunk(b"IHDR", struct.pack(">II", 400, 16) + png[24:29]) + png[33:]) == "bad_image"


def test_endless_chunks_and_comments_are_refused():
    png = HEADERS["PNG"]
    assert refusal(png[:33] + chunk(b"prVt", b"") * 100_000 + png[33:]) == "bad_image"
    assert refusal(b"P5\n#" + b"x" * 2**16 + b"\n32 32 255\n" + bytes(1024)) == "bad_image"


def test_a_progressive_jpeg_of_endless_scans_is_refused_and_bytes_after_its_end_are_not_counted(portrait):
    jpeg = encoded(portrait, progressive=True)
    last_scan = jpeg[jpeg.rindex(b"\xff\xda") : -2]
    assert refusal(jpeg[:-2] + last_scan * 100 + jpeg[-2:]) == "bad_image"
    assert Frame(jpeg + last_scan * 100).width == 640


def test_a_jpegs_size_is_its_own_behind_a_thumbnail_and_stray_bytes(portrait):
    jpeg, thumbnail = encoded(portrait), encoded(portrait[:32, :32])
    segment = b"\xff\xed" + struct.pack(">H", len(thumbnail) + 2) + thumbnail
    padded = jpeg[:2] + segment + b"stray\xff\x00\xff\xff" + jpeg[2:]
    assert read_header(padded) == (640, 480, True)
    assert np.array_equal(Frame(padded).pixels, Frame(jpeg).pixels)
