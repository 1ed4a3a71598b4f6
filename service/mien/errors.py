"""The one exception that Mien raises for a fault that the caller can mend."""

import contextlib
from collections.abc import Iterator


class MienError(Exception):
    """`code` is a stable name, listed in docs/api/service.md; `detail` names the cause for a person."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


@contextlib.contextmanager
def prefixed(words: object) -> Iterator[None]:
    """Says which file an error is about, where the code that raises it cannot know."""
    try:
        yield
    except MienError as error:
        raise MienError(error.code, f"{words}: {error}") from None
