"""Running one contender in a fresh process, with a clock and a record of its peak memory."""

import multiprocessing
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Run:
    """Times the code inside ``with run:``. What a contender does outside it is not timed."""

    seconds: float = 0
    peak: int = 0
    answer: Any = None
    notes: dict[str, float] = field(default_factory=dict)

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self._started
        self.peak = max(self.peak, own_peak())

    def command(self, *words: Any, **environment: str) -> None:
        """Time a command. ``bigex`` and ``python`` are those of this environment."""
        program = Path(sys.executable).with_name(words[0])
        with self:
            child = subprocess.Popen(
                [program, *map(str, words[1:])],
                stdout=subprocess.DEVNULL,
                env=os.environ | environment,
            )
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{words} failed")
        self.peak = max(self.peak, usage.ru_maxrss * 1024)


def own_peak() -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def fresh(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def play(contender: Callable[..., Any], inputs: Any) -> Run:
    run = Run()
    run.answer = contender(inputs, run)
    return run
