"""What each column of a table is, whatever the format. ``rules`` lists how that is decided."""
