"""From the paths that a user gave to a store, and from a matrix to a store or a file."""
