"""Fitting a pipeline one step at a time, and noting what each step leaves and costs."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from bigex.learning.recipes import describe, is_model, step_name
from bigex.learning.splitter import Splitter

SECONDS_BETWEEN_READINGS = 0.02


@dataclass
class Cost:
    """The time taken, and this process's largest resident size in that time."""

    seconds: float = 0.0
    peak_bytes: int = 0


@dataclass(frozen=True)
class Stage:
    """A fitted step, and the training data as it leaves the step, or enters the model."""

    step: Any
    data: Any
    cost: Cost

    @property
    def name(self) -> str:
        return step_name(self.step)

    @property
    def description(self) -> str:
        return describe(self.step)

    @property
    def features(self) -> Any:
        """``data``, from the model's own copy if it has staged one."""
        training = getattr(self.step, "training_", None)
        return self.data if training is None else self.data.copy(deep=False, data=training.matrix)

    @property
    def n_genes(self) -> int:
        return int(self.data.shape[1])


def fit_stages(steps: Sequence[Any], X: Any, splitter: Splitter) -> list[Stage]:
    """Fit a copy of each step on what the one before gives."""
    stages = []
    for step in map(clone, steps):
        with measured() as cost:
            if is_model(step):
                fit_model(step, X, splitter)
            else:
                X = step.fit_transform(X, splitter.labels)
        stages.append(Stage(step, X, cost))
    return stages


def fit_model(model: Any, X: Any, splitter: Splitter) -> Any:
    """A model that tunes itself must keep together the subjects that the splits do."""
    told = {"groups": splitter.groups} if has_fit_parameter(model, "groups") else {}
    return model.fit(X, splitter.labels, **told)


@contextmanager
def measured() -> Iterator[Cost]:
    """Yield a cost that is complete when the block ends."""
    cost, done, process = Cost(), threading.Event(), psutil.Process()

    def watch() -> None:
        while True:
            cost.peak_bytes = max(cost.peak_bytes, process.memory_info().rss)
            if done.wait(SECONDS_BETWEEN_READINGS):
                return

    watcher, started = threading.Thread(target=watch, daemon=True), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        done.set()
        watcher.join()
        cost.seconds = time.perf_counter() - started
