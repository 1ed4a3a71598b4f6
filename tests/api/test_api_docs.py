import re

from mien import MienError
from mien.api import problems
from mien.api.settings import Settings, flag
from mien.options import Options
from support import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_the_manual_lists_every_error_code_and_option():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "service").rglob("*.py"))
    codes = set(re.findall(r'MienError\(\s*"(\w+)"', source))
    assert "bad_image" in codes
    for name, expected in (("api/service.md", codes), ("api/library.md", set(Options.model_fields))):
        assert expected - set(re.findall(r"^\| `(\w+)`", page(name), re.MULTILINE)) == set(), name


def test_the_manual_gives_every_flag_of_the_service_and_each_limits_default():
    rows = dict(re.findall(r"^\| `(--[\w-]+)[^|]*\| ([^|]*) \|", page("deployment.md"), re.MULTILINE))
    assert {flag(name) for name in Settings.model_fields} - rows.keys() == set()
    for name, field in Settings.model_fields.items():
        if type(field.default) in (int, float):
            assert float(rows[flag(name)].split()[0].replace(",", "")) == field.default, name


def test_the_manual_gives_each_codes_http_status():
    rows = re.findall(r"^\| `(\w+)` \| (\d{3}) \|", page("api/service.md"), re.MULTILINE)
    assert {code for codes in problems.CODES.values() for code in codes} <= dict(rows).keys()
    assert rows == [(code, str(problems.status_of(MienError(code, "")).value)) for code, _ in rows]
