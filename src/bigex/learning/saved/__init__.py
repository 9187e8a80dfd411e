"""Saved models: fitted pipelines as JSON and plain arrays."""
