"""Tests of genes, false discovery rates, and simulated cohorts."""
