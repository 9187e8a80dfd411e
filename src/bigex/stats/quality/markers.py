"""The genes that tell sex and mitochondrial reads, in people and mice, by any usual name."""

import numpy as np
import pandas as pd

from bigex.kernels import Array
from bigex.symbols import find_genes

#: Each has symbols, Ensembl ids, and then Entrez ids. Symbols match in any letter case.
XIST = "XIST ENSG00000229807 ENSMUSG00000086503 7503 213742"
Y = """
    RPS4Y1 DDX3Y KDM5D EIF1AY UTY USP9Y Eif2s3y
    ENSG00000129824 ENSG00000067048 ENSG00000012817 ENSG00000198692 ENSG00000183878 ENSG00000114374
    ENSMUSG00000069045 ENSMUSG00000056673 ENSMUSG00000068457 ENSMUSG00000069049
    6192 8653 8284 9086 7404 8287 26900 20592 22290 26908
"""
#: The 13 proteins and 2 ribosomal RNAs. The transfer RNAs are too short to be sequenced.
MITOCHONDRIAL = """
    MT-ND1 MT-ND2 MT-ND3 MT-ND4 MT-ND4L MT-ND5 MT-ND6 MT-CO1 MT-CO2 MT-CO3 MT-ATP6 MT-ATP8 MT-CYB
    mt-Cytb MT-RNR1 MT-RNR2
    ENSG00000198888 ENSG00000198763 ENSG00000198840 ENSG00000198886 ENSG00000212907 ENSG00000198786
    ENSG00000198695 ENSG00000198804 ENSG00000198712 ENSG00000198938 ENSG00000198899 ENSG00000228253
    ENSG00000198727 ENSG00000211459 ENSG00000210082
    ENSMUSG00000064341 ENSMUSG00000064345 ENSMUSG00000064360 ENSMUSG00000064363 ENSMUSG00000065947
    ENSMUSG00000064367 ENSMUSG00000064368 ENSMUSG00000064351 ENSMUSG00000064354 ENSMUSG00000064358
    ENSMUSG00000064357 ENSMUSG00000064356 ENSMUSG00000064370 ENSMUSG00000064337 ENSMUSG00000064339
    4535 4536 4537 4538 4539 4540 4541 4512 4513 4514 4508 4509 4519 4549 4550
    17716 17717 17718 17719 17720 17721 17722 17708 17709 17710 17705 17706 17711 17724 17725
"""


def find_markers(genes: pd.DataFrame) -> list[Array]:
    """The positions of the mitochondrial genes, of XIST and of the Y genes.

    >>> find_markers(pd.DataFrame(index=["Xist", "TP53", "ENSG00000129824.11", "mt-Co1"]))
    [array([3]), array([0]), array([2])]
    """
    sets = [names.split() for names in (MITOCHONDRIAL, XIST, Y)]
    if _are_row_numbers(genes.index):
        sets = [[name for name in names if not name.isdigit()] for names in sets]
    found = iter(find_genes(genes, [name for names in sets for name in names]))
    positions = ([at for _ in names for at in next(found)] for names in sets)
    return [np.unique(np.array(own, np.intp)) for own in positions]


def _are_row_numbers(ids: pd.Index) -> bool:
    """Entrez ids have wide gaps, where the numbers of rows or of probes have few."""
    numbers = np.sort(ids[ids.str.fullmatch(r"[0-9]{1,15}")].astype(float))
    return bool(len(numbers) and numbers[-1] - numbers[0] < 5 * len(numbers))
