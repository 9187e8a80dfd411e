"""Dask graphs over plain arrays, the memory budget and staging."""
