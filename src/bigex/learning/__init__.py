"""Recipes, splits, searches, evaluation and saved models."""
