"""One streaming reader of delimited text, and the dialects that tell it where the numbers are."""
