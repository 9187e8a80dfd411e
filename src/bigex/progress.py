"""Progress of long work on stderr: a bar in a terminal or notebook, plain lines in a log.

Messages go to the ``bigex`` logger, which prints to stderr until a program gives it a handler.
"""

import importlib
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

from bigex.options import get_options

Display = Callable[[float], None]

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 5.0

_activity = ContextVar("activity", default="Computing")
_hushed = ContextVar("hushed", default=False)
_tracking = threading.Lock()


def say(message: str) -> None:
    """Tell the user something that they should know, such as which way a file was read."""
    if not _hushed.get():
        logging.getLogger("bigex").warning(message)


@contextmanager
def hushed() -> Iterator[None]:
    """Say nothing inside the block, as in folds, whose remarks the last fit will make."""
    token = _hushed.set(True)
    try:
        yield
    finally:
        _hushed.reset(token)


@contextmanager
def doing(activity: str) -> Iterator[None]:
    """Name the work that is tracked inside the block."""
    token = _activity.set(activity)
    try:
        yield
    finally:
        _activity.reset(token)


@contextmanager
def track() -> Iterator[Display]:
    """Yield a function to call with the fraction done. Quick work shows nothing, and nor
    does work that is part of something tracked already.
    """
    activity, shown = _activity.get(), get_options().progress and _tracking.acquire(blocking=False)
    started = time.monotonic()
    display: Display | None = None

    def report(fraction: float) -> None:
        nonlocal display
        if shown and time.monotonic() - started >= SECONDS_BEFORE_BAR:
            display = display or stack.enter_context(_display(activity, started))
            display(fraction)

    with ExitStack() as stack:
        if shown:
            stack.callback(_tracking.release)
        yield report


def _display(activity: str, started: float) -> AbstractContextManager[Display]:
    if "ipykernel" in sys.modules:
        return _notebook_bar(activity)
    return _terminal_bar(activity) if sys.stderr.isatty() else _log_lines(activity, started)


@contextmanager
def _terminal_bar(activity: str) -> Iterator[Display]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(activity), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


@contextmanager
def _notebook_bar(activity: str) -> Iterator[Display]:
    """Plain HTML, which every front end shows. Rich's bar would need ipywidgets."""
    output = importlib.import_module("IPython.display").DisplayHandle()

    def bar(fraction: float) -> dict[str, str]:
        import html

        return {"text/html": f"{html.escape(activity)} <progress value={fraction:.2f}></progress>"}

    output.display(bar(0), raw=True)
    try:
        yield lambda fraction: output.update(bar(fraction), raw=True)
    finally:
        output.update({"text/html": ""}, raw=True)


@contextmanager
def _log_lines(activity: str, started: float) -> Iterator[Display]:
    last = started

    def print_line(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{activity}: {fraction:.0%} after {last - started:.0f} s", file=sys.stderr)

    yield print_line
    print(f"{activity}: done in {time.monotonic() - started:.1f} s", file=sys.stderr)
