"""Every ``python`` and ``sh`` block of the manual runs, in order, in one empty folder a page."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bigex as bx
from bigex.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
#: A command that needs neither a shell nor a budget of its own.
PLAIN = re.compile(r"^bigex (?!.*--memory)([^|<>*$\n]*)\n", re.MULTILINE)


def run_in_a_shell(code):
    """Plain commands run in this process, which spares each its seconds of imports."""
    for place, part in enumerate(PLAIN.split(code.replace("\\\n", ""))):
        if place % 2:
            assert not main(shlex.split(part, comments=True), standalone_mode=False)
        elif part:
            subprocess.run(["sh", "-ec", part], check=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    blocks = BLOCK.findall(page.read_text())
    if page.name in ("README.md", "memory.md"):
        # These set a budget, which the memory of the tests before them would use up.
        script = "\n".join(code for language, code in blocks if language == "python")
        subprocess.run([sys.executable, "-c", script], check=True)
        blocks = [block for block in blocks if block[0] == "sh"]
    names = {"__name__": "__main__"}
    with bx.set_options():
        for language, code in blocks:
            if language == "sh":
                run_in_a_shell(code)
            else:
                exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]


def test_the_api_reference_is_up_to_date():
    printed = runpy.run_path(str(ROOT / "scripts" / "api.py"))["page"]()
    assert printed == (ROOT / "docs" / "api.md").read_text(), "run scripts/api.py > docs/api.md"
