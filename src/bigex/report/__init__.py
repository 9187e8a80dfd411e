"""Plots, and the page that reports a classification."""
