"""Delimited text: one streaming reader, the dialects that lay it out, and a writer."""
