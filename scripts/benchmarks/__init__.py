"""The parts of ``scripts/benchmark.py``.

Libraries are imported inside the functions that use them, so that each contender's process holds
only its own.
"""
