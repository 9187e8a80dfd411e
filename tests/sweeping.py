"""How much of a sweep runs: a seeded sample, or with ``BIGEX_SWEEP=full`` the whole of it."""

import os
import random

IS_FULL = os.environ.get("BIGEX_SWEEP") == "full"


def some(cases, n):
    """``n`` of the cases, the same ones in every run and in their order, or else all of them."""
    cases = list(cases)
    if IS_FULL or len(cases) <= n:
        return cases
    return [cases[i] for i in sorted(random.Random(0).sample(range(len(cases)), n))]


def each_value_once(items):
    """Of the cases of one test, enough to use each value of each parameter, or else all of them."""
    used, kept = set(), []
    for item in random.Random(0).sample(items, len(items)):
        values = {(name, id(value)) for name, value in item.callspec.params.items()}
        if IS_FULL or not values <= used:
            used |= values
            kept.append(item)
    return kept
