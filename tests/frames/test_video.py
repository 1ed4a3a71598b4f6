import io
from fractions import Fraction

import av
import cv2
import numpy as np
import psutil
import pytest

import mien
from mien.frames.video import read_video
from support.media import cut_in_half, encoded, noise, write_video


def times(path):
    return [frame.t for frame in read_video(path)]


def refusal(path, **limits):
    with pytest.raises(mien.MienError) as caught:
        next(read_video(path, **limits))
    assert path.name in caught.value.detail
    return caught.value.code


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_rotation_tag_is_applied_once(portrait, tmp_path, quarters, flipped):
    stored = np.rot90(np.fliplr(portrait) if flipped else portrait, -quarters)
    path = write_video(
        tmp_path / "phone.MOV", [stored], prepare=lambda stream: stream.set_display_rotation(90 * quarters, flipped)
    )
    (frame,) = read_video(path)
    assert cv2.absdiff(frame.colour(), portrait).mean() < 4
    assert cv2.absdiff(frame.grey(), cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)).mean() < 4


def test_a_title_that_is_not_utf_8_does_not_keep_a_video_from_opening(tmp_path):
    path = write_video(tmp_path / "old.mkv", noise(3), prepare=lambda stream: stream.metadata.update(title="cafe au"))
    path.write_bytes(path.read_bytes().replace(b"cafe au", "café au".encode("latin-1")))
    assert len(times(path)) == 3


@pytest.mark.parametrize("bits", [10, 16])
def test_infrared_in_16_bit_grey_keeps_the_bits_that_are_in_use(portrait, tmp_path, bits):
    grey = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)
    with av.open(tmp_path / "infrared.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=640, height=480, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(grey.astype(np.uint16) << (bits - 8), "gray16le")))
        container.mux(stream.encode())
    (frame,) = read_video(tmp_path / "infrared.mkv")
    assert np.array_equal(frame.grey(), grey)
    assert cv2.absdiff(frame.colour(), cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)).max() <= 1


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    (frame,) = read_video(write_video(tmp_path / "wide.mp4", noise(1), prepare=widen))
    assert frame.grey().shape == (48, 96)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_each_frame_has_a_row_with_its_own_time_stamp_face_or_not(portrait, tmp_path, suffix):
    stamps = [0, 33, 50, 150, 160, 700, 733, 1900]
    pictures = [portrait] * 5 + [np.full_like(portrait, 128)] * 3
    results = list(mien.analyze_video(write_video(tmp_path / f"uneven{suffix}", pictures, stamps)))
    assert [result.t * 1000 for result in results] == pytest.approx(stamps)
    assert [bool(result.faces) for result in results] == [True] * 5 + [False] * 3


CONTAINERS = {
    "h264.mp4": "libx264",
    "h264.mkv": "libx264",
    "h264.flv": "libx264",
    "h264.avi": "libx264",
    "mpeg4.avi": "mpeg4",
    "vp8.webm": "libvpx",
}
WITHOUT_LENGTH = {"h264.ts": "libx264", "mpeg2.mpg": "mpeg2video", "wmv2.wmv": "wmv2"}


@pytest.mark.parametrize(("name", "codec"), (CONTAINERS | WITHOUT_LENGTH).items())
def test_a_steady_video_has_steady_times_in_every_container(portrait, tmp_path, name, codec):
    # A slow pan, so that the encoder stores frames out of order.
    path = write_video(tmp_path / name, [portrait[top : top + 96, 256:384] for top in range(30)], codec=codec)
    assert np.diff(times(path)) == pytest.approx([0.04] * 29, abs=0.002)


def test_time_goes_on_at_its_pace_where_two_recordings_are_joined(tmp_path):
    path = write_video(tmp_path / "joined.ts", noise(50))
    path.write_bytes(path.read_bytes() * 2)
    assert np.diff(times(path)) == pytest.approx([0.04] * 99, abs=0.002)


@pytest.mark.parametrize(("name", "codec"), CONTAINERS.items())
def test_a_cut_off_video_gives_its_rows_and_then_says_so(tmp_path, name, codec):
    path, rows = cut_in_half(write_video(tmp_path / name, noise(100), codec=codec)), []
    with pytest.raises(mien.MienError, match=name) as caught:
        rows.extend(mien.analyze_video(path))
    assert caught.value.code == "broken_video"
    assert 10 < len(rows) < 60


def test_no_real_video_counts_as_broken_or_loses_a_frame(data):
    paths = sorted((data / "video").iterdir())
    assert paths
    for path in paths:
        with av.open(path) as container:
            assert times(path) == [frame.time for frame in container.decode(video=0)], path.name


@pytest.mark.parametrize("name", ["with a space.mp4", "entrée.MOV", "面接.mkv", "take:1.mp4", "100%d.mp4"])
def test_any_file_name_works(tmp_path, monkeypatch, name):
    write_video(tmp_path / name, noise(3))
    monkeypatch.chdir(tmp_path)
    assert len(times(name)) == 3


NOT_VIDEOS = {
    "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n",
    "list.mp4": "ffconcat version 1.0\nfile real.ts\n",
    "notes.txt": "Some notes on the study.\n" * 200,
    "empty.mp4": "",
}


@pytest.mark.parametrize("name", NOT_VIDEOS)
def test_playlists_and_text_are_refused(tmp_path, name):
    write_video(tmp_path / "real.ts", noise(25))
    (tmp_path / name).write_text(NOT_VIDEOS[name])
    assert refusal(tmp_path / name) == "bad_video"


@pytest.mark.parametrize("full_range", [False, True])
def test_grey_is_ffmpegs_own(tmp_path, portrait, full_range):
    def prepare(stream):
        stream.codec_context.color_range = 2 if full_range else 1

    path = write_video(tmp_path / "clip.mkv", [portrait[:, :618]], codec="libvpx-vp9", prepare=prepare)
    with av.open(path) as container:
        expected = next(container.decode()).to_ndarray(format="gray")
    assert cv2.absdiff(next(read_video(path)).grey(), expected).max() <= 1


@pytest.mark.parametrize("matrix", [8, 10, 14], ids=["YCgCo", "BT.2020 constant luminance", "ICtCp"])
def test_a_colour_matrix_that_ffmpeg_cannot_convert_still_gives_the_picture(tmp_path, portrait, matrix):
    def prepare(stream):
        stream.pix_fmt, stream.codec_context.colorspace = "yuv420p10le", matrix

    (frame,) = read_video(write_video(tmp_path / "hdr.mp4", [portrait], prepare=prepare))
    for grey in (frame.grey(), cv2.cvtColor(frame.colour(), cv2.COLOR_BGR2GRAY)):
        assert cv2.absdiff(grey, cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)).mean() < 6


@pytest.mark.parametrize("codec", ["mpeg4", "msmpeg4"])  # The second has another error code for it.
def test_the_frames_after_a_bad_packet_are_kept(tmp_path, codec):
    path, seen = write_video(tmp_path / "scratched.avi", noise(10), codec=codec), []
    with av.open(path) as container:
        packet = bytes(list(container.demux())[4])
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    with pytest.raises(mien.MienError, match="is damaged"):
        seen.extend(round(frame.t * 25) for frame in read_video(path))
    assert seen == [0, 1, 2, 3, 5, 6, 7, 8, 9]


@pytest.mark.parametrize(("asked", "started"), [({}, 0), ({"threads": 3}, 2)])
def test_decoding_starts_only_the_threads_that_are_asked_for(tmp_path, portrait, asked, started):
    frames = read_video(write_video(tmp_path / "clip.mp4", [portrait] * 2), **asked)
    before = {thread.id for thread in psutil.Process().threads()}
    next(frames)
    assert len({thread.id for thread in psutil.Process().threads()} - before) == started


def test_a_phones_heif_photo_is_not_taken_for_a_video(tmp_path):
    (tmp_path / "photo.heic").write_bytes(encoded(noise(1)[0], "AVIF").replace(b"ftypavif", b"ftypheic"))
    with pytest.raises(mien.MienError, match="export it as JPEG"):
        times(tmp_path / "photo.heic")


def test_a_missing_file_is_named(tmp_path):
    assert refusal(tmp_path / "nowhere.mp4") == "bad_video"


def test_a_cameras_number_is_refused_with_what_to_do_instead():
    with pytest.raises(mien.MienError, match="Session"):
        mien.analyze_video(0)


def test_a_video_without_frames_is_refused(tmp_path):
    (tmp_path / "bare.y4m").write_bytes(b"YUV4MPEG2 W64 H48 F25:1 Ip A1:1 C420\n")
    assert refusal(tmp_path / "bare.y4m") == "bad_video"


def test_an_unknown_codec_is_refused(tmp_path):
    path = write_video(tmp_path / "odd.avi", noise(3), codec="mpeg4")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQQQ"))
    assert refusal(path) == "bad_video"


def test_an_oversized_video_is_refused_by_name(tmp_path):
    assert refusal(write_video(tmp_path / "huge.mp4", noise(1)), max_pixels=1000) == "image_too_large"


def test_a_video_stated_to_be_too_long_is_refused_before_its_first_frame(tmp_path):
    assert refusal(write_video(tmp_path / "long.mp4", noise(50)), max_seconds=1) == "video_too_long"


def test_a_video_that_does_not_state_its_length_ends_at_the_limit(tmp_path):
    file = io.BytesIO()
    # As a browser's recorder writes it.
    with av.open(file, "w", "matroska", options={"live": "1"}) as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        for picture in [*noise(50), None]:
            container.mux(stream.encode(None if picture is None else av.VideoFrame.from_ndarray(picture, "bgr24")))
    seen = []
    with pytest.raises(mien.MienError) as caught:
        seen.extend(frame.t for frame in read_video(io.BytesIO(file.getvalue()), max_seconds=1))
    assert (caught.value.code, seen[-1]) == ("video_too_long", 1.0)


LATE = range(100_000, 104_000, 40)  # milliseconds, as in a piece of a long recording


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".flv", ".ts", ".nut"])
def test_length_and_progress_count_from_the_start_of_a_video_whose_clock_starts_late(tmp_path, suffix):
    frames = read_video(write_video(tmp_path / f"late{suffix}", noise(100), LATE), max_seconds=5)
    assert [frame.share for frame in frames] == pytest.approx(np.arange(100) / 100, abs=0.03)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".flv"])
def test_a_cut_is_noticed_in_a_video_whose_clock_starts_late(tmp_path, suffix):
    with pytest.raises(mien.MienError, match="breaks off"):
        times(cut_in_half(write_video(tmp_path / f"late{suffix}", noise(100), LATE)))


def streamed(name, pictures, codec):
    """As a recorder writes it to a pipe, with no length and no index."""
    file = io.BytesIO()
    with av.open(file, "w", name, options={"live": "1"}) as container:
        stream = container.add_stream(codec, 25, width=64, height=48)
        for picture in [*pictures, None]:
            container.mux(stream.encode(None if picture is None else av.VideoFrame.from_ndarray(picture, "bgr24")))
    return file.getvalue()


def times_until_broken(content):
    seen = []
    with pytest.raises(mien.MienError) as caught:
        seen.extend(frame.t for frame in read_video(io.BytesIO(content)))
    assert caught.value.code == "broken_video"
    return seen


STREAMED = [("mpegts", "libx264"), ("matroska", "libx264"), ("webm", "libvpx")]


@pytest.mark.parametrize(("container", "codec"), STREAMED)
def test_a_cut_is_noticed_in_a_video_that_does_not_state_its_length(container, codec):
    whole = streamed(container, noise(60), codec)
    assert len(list(read_video(io.BytesIO(whole)))) == 60
    assert 5 < len(times_until_broken(whole[: len(whole) // 2 + 7])) < 60


@pytest.mark.parametrize(("container", "codec"), STREAMED[:2])
def test_a_hole_is_noticed_and_the_frames_after_it_keep_their_times(container, codec):
    whole = streamed(container, noise(150), codec)
    tenth = len(whole) // 1880 * 188
    seen = times_until_broken(whole[: 2 * tenth] + whole[5 * tenth + 188 :])
    assert len(seen) < 140
    assert seen[-1] == pytest.approx([frame.t for frame in read_video(io.BytesIO(whole))][-1], abs=0.01)


@pytest.mark.parametrize(("container", "codec"), [("flv", "flv"), ("ogg", "libvpx")])
def test_a_cut_between_two_frames_is_noticed_by_the_containers_ending(container, codec):
    whole = streamed(container, noise(60), codec)
    assert len(list(read_video(io.BytesIO(whole)))) == 60
    assert 0 < len(times_until_broken(whole[: whole.rindex(b"OggS")] if container == "ogg" else whole[:-2])) <= 60


def test_the_loss_of_any_one_packet_of_video_in_a_transport_stream_is_noticed():
    whole = streamed("mpegts", noise(3), "libx264")
    video = [start for start in range(0, len(whole), 188) if whole[start + 1] & 0x1F == 1]
    assert len(video) > 10
    for start in video[1:-1]:
        times_until_broken(whole[:start] + whole[start + 188 :])


def test_hdr10_gives_the_grey_of_the_same_scene_in_sdr(tmp_path):
    def hdr10(stream):
        stream.pix_fmt, stream.codec_context.color_trc = "yuv420p10le", 16

    # By ST 2084, these are 1, 10, 100 and 1000 nits.
    signal = np.repeat(np.round(255 * np.array([0.150, 0.300, 0.508, 0.752])).astype(np.uint8), 16)
    path = write_video(tmp_path / "hdr.mp4", [np.tile(signal[:, None], (48, 1, 3))], prepare=hdr10)
    expected = 255 * np.minimum(np.array([1, 10, 100, 1000]) / 203, 1) ** (1 / 2.4)
    assert next(read_video(path)).grey()[24, 8::16] == pytest.approx(expected, abs=5)


def test_padding_after_a_matroska_file_is_no_damage(tmp_path):
    path = write_video(tmp_path / "padded.mkv", noise(3))
    path.write_bytes(path.read_bytes() + bytes(512))
    assert len(times(path)) == 3


@pytest.mark.parametrize("step", [1000, 5000])
@pytest.mark.parametrize(("name", "codec"), [("lapse.flv", "flv"), ("lapse.wmv", "wmv2")])
def test_a_whole_video_with_seconds_between_its_frames_is_not_broken(tmp_path, name, codec, step):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, Fraction(1000, step), width=64, height=48)
        for picture in [*noise(8), None]:
            container.mux(stream.encode(None if picture is None else av.VideoFrame.from_ndarray(picture, "bgr24")))
    assert np.diff(times(tmp_path / name)) == pytest.approx([step / 1000] * 7)


@pytest.mark.parametrize(
    ("name", "codec"), [("b.avi", "libx264"), ("b.avi", "mpeg4"), ("pi.h264", "libx264"), ("pi.hevc", "libx265")]
)
def test_frames_that_are_stored_out_of_order_without_times_of_display_count_from_zero(portrait, tmp_path, name, codec):
    def prepare(stream):
        stream.codec_context.max_b_frames = 2

    pan = [portrait[top : top + 96, 256:384] for top in range(30)]
    assert times(write_video(tmp_path / name, pan, codec=codec, prepare=prepare)) == pytest.approx(np.arange(30) / 25)


def test_a_pixel_aspect_that_changes_applies_from_its_own_frame_on(tmp_path):
    def part(aspect):
        def prepare(stream):
            stream.codec_context.sample_aspect_ratio = aspect

        return write_video(tmp_path / "part.ts", noise(1) * 10, prepare=prepare).read_bytes()

    frames = read_video(io.BytesIO(part(Fraction(1)) + part(Fraction(3, 2))))
    assert [frame.grey().shape[1] for frame in frames] == [64] * 10 + [96] * 10
