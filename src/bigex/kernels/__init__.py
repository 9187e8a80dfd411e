"""Arithmetic on one block: NumPy and Numba, no Dask, no labels."""
