"""What counts as a picture or a video in a folder."""

from pathlib import Path

PICTURES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".pgm"}
RAW_STREAMS = {".h264", ".264", ".h265", ".265", ".hevc"}  # They have no time stamps.
VIDEOS = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".flv", ".f4v", ".mpg", ".mpeg", ".vob", ".mod"),
    *(".ts", ".mts", ".m2t", ".m2ts", ".tod", ".wmv", ".asf", ".ogv", ".gif", ".mxf", ".dv", ".y4m", ".nut"),
    *RAW_STREAMS,
}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in PICTURES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS
