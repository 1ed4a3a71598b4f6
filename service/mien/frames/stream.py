"""Opens video that is being sent: by a network camera, a server or a pipe."""

import ssl
from pathlib import Path
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from mien.errors import MienError
from mien.frames.video import ANY_TAGS, FORMATS

SCHEMES = ("rtsp", "rtsps", "http", "https")
UNSTAMPED = ("mpjpeg", "mjpeg", "h264", "hevc")  # FFmpeg makes up the times of these formats' frames.
_SILENT_SECONDS = 5  # after which a connection counts as lost
_OPTIONS = {
    "format_whitelist": f"{FORMATS},rtsp,mpjpeg,mjpeg",
    "rtsp_transport": "tcp",  # Over UDP, lost packets smear the picture, and firewalls block it.
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # microseconds. FFmpeg would study a stream for 5 s before its first frame.
    "fpsprobesize": "0",
    "tls_verify": "1",
}


def public_name(url: str) -> str:
    """The scheme, host and port. Any other part of a camera's address may hold a password or a token."""
    try:
        parts = urlsplit(url)
        # A password with a slash, a question mark or a hash in it would pass for a port, and the rest for a path.
        if parts.scheme in SCHEMES and parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@"):
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    raise MienError(
        "bad_video",
        f"an address is SCHEME://USER:PASSWORD@HOST:PORT/PATH, with a scheme of {', '.join(SCHEMES)}; "
        "elsewhere in it write @ as %40, and in a password / as %2F, ? as %3F and # as %23",
    )


def open_stream(source: str | Path, name: str) -> InputContainer:
    """Of an address, or of a pipe."""
    if isinstance(source, Path):
        address, options, timeout = f"file:{source}", {"protocol_whitelist": "file"}, None
    else:
        address, options, timeout = source, {"protocol_whitelist": "http,https,httpproxy,tcp,tls"}, _SILENT_SECONDS
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    try:
        container: InputContainer = av.open(
            address, "r", container_options=_OPTIONS | options, timeout=timeout, **ANY_TAGS
        )
    except av.FFmpegError as error:
        raise MienError("bad_video", f"cannot open {name}: {_cause(error, name)}") from None
    return container


def _cause(error: av.FFmpegError, name: str) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer within {_SILENT_SECONDS} s"
    if isinstance(error, av.InvalidDataError | av.ArgumentError):
        return "it is not a stream of video that Mien reads"
    if error.strerror == "Input/output error":  # FFmpeg says no more than that.
        return "the host is unknown" + ", or its certificate is not trusted" * name.startswith(("https", "rtsps"))
    return str(error.strerror)
