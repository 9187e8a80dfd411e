"""Matrix Market files, alone or with the lists of barcodes and features of 10x Genomics."""
