import re
from pathlib import Path

from mien.options import Options

ROOT = Path(__file__).parents[1]


def test_the_manual_lists_every_error_code_and_option():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "service").rglob("*.py"))
    codes = set(re.findall(r'MienError\(\s*"(\w+)"', source))
    listed = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE))
    assert "bad_image" in codes
    assert (codes | Options.model_fields.keys()) - listed == set()
