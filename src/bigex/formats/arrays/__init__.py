"""Files that are trees of arrays, in HDF5 or Zarr: one module a layout, and what they share."""
