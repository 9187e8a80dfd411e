"""fsspec's file systems, made to take names literally and to give up on a silent server."""
