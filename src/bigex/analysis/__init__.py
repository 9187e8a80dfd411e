"""Splits, evaluation, recipes and simulated cohorts."""
