"""How much of a sweep runs: a seeded sample, or with ``BIGEX_SWEEP=full`` the whole of it."""

import os
import random


def some(cases, n):
    """``n`` of the cases, the same ones in every run and in their order, or else all of them."""
    cases = list(cases)
    if os.environ.get("BIGEX_SWEEP") == "full" or len(cases) <= n:
        return cases
    return [cases[i] for i in sorted(random.Random(0).sample(range(len(cases)), n))]
