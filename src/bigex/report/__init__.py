"""Plots, and the pages that commands write."""
