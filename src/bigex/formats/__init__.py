"""One module a file format, each yielding labelled blocks. ``table.py`` lists them."""
