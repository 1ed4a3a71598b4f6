"""What the operator sets, by a flag of `mien serve` or a MIEN_* variable."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    allow_origin: tuple[str, ...] = ()
    models: Path | None = None
