import re
from pathlib import Path

from pcmcp.gate.toggles import TOGGLES

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_security_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "security.md").read_text()))
    sources = "".join(file.read_text() for file in (ROOT / "tests").glob("*/test_*.py"))
    assert len(named) > 30 and named - set(re.findall(r"def (test_\w+)", sources)) == set()


def test_the_manual_lists_every_toggle():
    manual = (ROOT / "docs" / "vault.md").read_text()
    assert [name for name in TOGGLES if f"| `{name}` |" not in manual] == []
