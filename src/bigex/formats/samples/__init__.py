"""Sample tables and label lists, and how they join a matrix."""
