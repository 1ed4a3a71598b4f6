"""The one exception that Mien raises for a fault that the caller can mend."""


class MienError(Exception):
    """`code` is a stable name, listed in docs/api/service.md; `detail` names the cause for a person."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
