"""Takes the results of one file, frame by frame, to everything that is made from them."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Literal

from mien.export.annotations import Annotations, Media
from mien.export.digest import Digest
from mien.export.episodes import Episode, EpisodeFinder
from mien.export.jsonl import JsonLines
from mien.export.record import Input
from mien.export.summary import Summariser
from mien.export.table import Table
from mien.options import Options
from mien.results import FrameResult

Kind = Literal["rows", "episodes", "overlay", "report", "summary"]


class Collector:
    def __init__(
        self,
        source: Path,
        options: Options,
        wanted: Mapping[Kind, str],
        files: Mapping[Kind, IO[bytes]],
        digest: Digest | None,
    ) -> None:
        """`wanted` has each output's suffix, which gives its format."""
        self._source, self._digest = source, digest
        self._rows, self._episodes = files.get("rows"), files.get("episodes")
        self._episodes_suffix = wanted.get("episodes", "")
        self._layout = Table(source, options) if wanted.get("rows") == ".csv" else JsonLines(source)
        self._finder = EpisodeFinder() if self._episodes or digest else None
        self._annotations = Annotations() if self._episodes else None
        self._summariser = Summariser(options) if "summary" in wanted or digest else None
        self._frames = self._with_face = 0
        self._first = self._last = self._step = 0.0

    def add(self, result: FrameResult) -> None:
        if not self._frames:
            self._first = self._last = result.t
        self._step, self._last = result.t - self._last, result.t
        self._frames += 1
        self._with_face += bool(result.faces)
        if self._rows:
            self._rows.write(self._layout.rows(result).encode(errors="backslashreplace"))
        if self._summariser:
            self._summariser.add(result)
        if self._digest:
            self._digest.add(result)
        if self._finder and (ended := self._finder.add(result)):
            self._take(ended)

    def _take(self, episodes: list[Episode]) -> None:
        if self._annotations:
            self._annotations.add(episodes)
        if self._digest:
            self._digest.add_episodes(episodes)

    def finish(self, entry: Input, origin: float) -> None:
        """Fills in the file's entry in the record. Until then it has no frames, and so adds nothing to any output."""
        end = self._last + self._step  # The last frame lasts as long as the one before it.
        if self._finder:
            self._take(self._finder.finish(end))
        if self._annotations and self._episodes:
            with self._annotations:
                for piece in self._annotations.text(self._episodes_suffix, Media(self._source, origin, end)):
                    self._episodes.write(piece.encode(errors="backslashreplace"))
        for file in filter(None, (self._rows, self._episodes)):
            file.flush()
        entry.summary = self._summariser.finish(end) if self._summariser else []
        entry.frames, entry.frames_with_face, entry.seconds = self._frames, self._with_face, round(end - self._first, 3)
