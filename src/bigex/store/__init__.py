"""The Zarr format: schema, atomic writes, opening and checking."""
