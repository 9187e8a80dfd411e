"""Whether each sample of a cohort is sound."""
