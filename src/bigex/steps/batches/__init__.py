"""Steps that take batches and other unwanted effects out of a matrix."""
