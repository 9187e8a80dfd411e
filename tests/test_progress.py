import io
import sys

import pytest

import bigex as bx
from bigex import progress


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)


def work(activity="Sorting"):
    with progress.doing(activity), progress.track() as report:
        report(0.25)
        with progress.track() as inner:
            inner(0.9)


def test_a_log_gets_plain_lines_for_the_outer_work_only(capsys):
    work()
    lines = [line.rsplit(" ", 2)[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["Sorting: 25% after", "Sorting: done in"]


def test_progress_can_be_switched_off(capsys):
    with bx.set_options(progress=False):
        work()
    assert not capsys.readouterr().err


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    work("Reading [red].gct")
    assert "Reading [red].gct" in terminal.getvalue()
    assert "25%" in terminal.getvalue()
    assert "\x1b[" in terminal.getvalue()


def test_a_notebook_gets_a_bar_that_clears_itself(monkeypatch):
    handle, shown = pytest.importorskip("IPython.display").DisplayHandle, []
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    for method in ("display", "update"):
        monkeypatch.setattr(handle, method, lambda _, data, raw: shown.append(data["text/html"]))
    work("<b>")
    assert shown[-2:] == ["&lt;b&gt; <progress value=0.25></progress>", ""]
