"""Writes files so that a fault names the file, and so that nobody reads half of one."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mien.errors import MienError

DRAFT_SUFFIX = ".mien"


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has seen enough, as `head` has.
        raise
    except OSError as error:
        raise MienError("bad_output", f"cannot write {name}: {error.strerror or error}") from None


def discard(file: IO[bytes]) -> None:
    """Closes a file whose fault is known already. On a full disk, it cannot write what it has buffered."""
    with contextlib.suppress(OSError):
        file.close()


def replace(path: Path, text: str) -> None:
    """In one step, even while another run replaces it too."""
    draft = path.with_name(f".{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, "utf-8", newline="")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
