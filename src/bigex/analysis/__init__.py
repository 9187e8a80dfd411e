"""Splits, evaluation, recipes, saved models and simulated cohorts."""
