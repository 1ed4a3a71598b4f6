"""One input: a video, an image or a sequence of images."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mien.export import record
from mien.frames.sequence import SequenceFrame, read_sequence
from mien.frames.suffixes import is_image
from mien.frames.video import VideoFrame, read_video

SourceFrame = VideoFrame | SequenceFrame


@dataclass(frozen=True, slots=True)
class Source:
    """One input. The path of a sequence is its folder, or a name such as cam2_#.png if the folder holds several."""

    path: Path
    images: tuple[Path, ...] = field(default=(), compare=False)  # of a sequence
    rate: float = 0.0  # its frames a second

    def __str__(self) -> str:
        return record.printable(self.path)

    @property
    def name(self) -> str:
        return record.printable(self.path.name)

    @property
    def files(self) -> tuple[Path, ...]:
        return self.images or (self.path,)

    @property
    def is_still(self) -> bool:
        return not self.images and is_image(self.path)

    @property
    def is_pipe(self) -> bool:
        """It can be read only once."""
        return not self.images and not self.path.is_file()

    def frames(self, threads: int = 1, since: float | None = None) -> Iterator[SourceFrame]:
        if self.images:
            return read_sequence(self.images, self.rate, since)
        return read_video(self.path, threads=threads, since=since)
