import openpyxl
import pandas as pd
import pytest
from converting import convert, listed

import bigex as bx

P53, MYC, XG = "ENSG00000141510", "ENSG00000136997", "ENSG00000124343"
TABLE = f"Gene stable ID,Gene name,NCBI gene ID,GC\n{MYC},MYC,4609,52.5\n{P53},TP53,7157,48\n"


def matrix(*genes):
    return "gene,a,b\n" + "".join(f"{gene},1.5,2\n" for gene in genes)


@pytest.mark.parametrize(
    "genes",
    [
        (P53, MYC, XG),
        (f"{P53}.17", f"{MYC}.2", f"{MYC}.2_PAR_Y"),
        (f"{P53}.17", MYC, "ERCC-00002"),
        ("TP53", "MYC", "NA"),
        ("7157", "4609", "48"),
        ("TP53|7157", "?|4609", "?|100"),
        ("TP53 (7157)", "MYC (4609)", "XG (7499)"),
        (f"{P53}.17_TP53", f"{MYC}_c-myc", f"{XG}_XG"),
    ],
)
@pytest.mark.parametrize("table", [TABLE, TABLE.replace(",MYC", ".9,MYC").replace(",TP", ".1,TP")])
def test_genes_join_on_whichever_column_has_their_ids(tmp_path, genes, table):
    X = convert(tmp_path, matrix(*genes), genes=table + "ENSG00000000001,NA,,7\n")
    assert listed(X["gene"]) == list(genes)
    assert listed(X["GC"]) == [48, 52.5, None]
    assert listed(X["NCBI gene ID"]) == ["7157", "4609", None]
    assert X["GC"].dims == ("gene",)


def test_only_the_versions_of_accessions_are_ignored(tmp_path):
    X = convert(tmp_path, matrix("AC004556.1", "AC004556.3"), genes="gene,n\nAC004556.3,5\n")
    assert listed(X["n"]) == [None, 5]


def test_a_stray_symbol_does_not_choose_the_column(tmp_path):
    table = f"{TABLE}extra,EGFP,,60\n"
    X = convert(tmp_path, matrix(f"{P53}.1", f"{MYC}.1", "EGFP"), genes=table)
    assert listed(X["GC"])[:2] == [48, 52.5]


def test_several_rows_of_a_gene_give_what_they_agree_on(tmp_path, caplog):
    X = convert(tmp_path, matrix(P53, MYC, P53), genes=f"{TABLE}{P53},TP53,99,48\n")
    assert listed(X["Gene name"]) == ["TP53", "MYC", "TP53"]
    assert listed(X["NCBI gene ID"]) == [None, "4609", None]
    assert "1 of the genes, it has several rows that differ in 'NCBI gene ID'" in caplog.text


def test_a_frame_whose_entrez_ids_have_gaps(tmp_path):
    table = pd.DataFrame({"entrez": [4609, None, 7157], "symbol": ["MYC", "x", "TP53"]})
    X = convert(tmp_path, matrix("7157", "4609"), genes=table)
    assert listed(X["symbol"]) == ["TP53", "MYC"]


def test_through_the_symbols_beside_the_ids(tmp_path):
    gct = "#1.2\n2\t1\nName\tDescription\ta\np1\tTP53\t1\np2\tMYC\t2\n"
    assert listed(convert(tmp_path, gct, genes=TABLE)["GC"]) == [48, 52.5]


def test_a_table_of_other_genes_is_refused(tmp_path):
    with pytest.raises(bx.BigexError, match=f"no gene id in common.*'Actb'.*'{MYC}'"):
        convert(tmp_path, matrix("Actb", "Gapdh"), genes=TABLE)
    assert not (tmp_path / "matrix.zarr").exists()


def test_one_workbook_holds_all_three(tmp_path):
    book = openpyxl.Workbook()
    for text in (matrix("TP53", "MYC"), "id,x\na,u\nb,v", TABLE):
        sheet = book.create_sheet()
        for line in text.splitlines():
            sheet.append([float(c) if c in ("1.5", "2") else c for c in line.split(",")])
    book.save(path := tmp_path / "book.xlsx")
    X = bx.convert(path, tmp_path / "x.zarr", samples=path, genes=path)
    assert (listed(X["x"]), listed(X["GC"])) == (["u", "v"], [48, 52.5])


@pytest.mark.slow
def test_a_public_table_against_pandas(data, tmp_path):
    table = data / "cohorts/ensembl63.genes.tsv.gz"
    X = bx.convert(data / "cohorts/pickrell.tsv.gz", tmp_path / "x.zarr", genes=table)
    expected = pd.read_csv(table, sep="\t", index_col=0, dtype={"Chr": str}).reindex(
        X["gene"].values
    )
    for name in ("Symbol", "Chr", "Length", "GCcontent"):
        assert listed(X[name]) == listed(expected[name])


def test_gtf_is_refused_as_such(tmp_path):
    with pytest.raises(bx.BigexError, match="is GTF or GFF"):
        convert(tmp_path, matrix(P53), genes=f'17\tsrc\tgene\t1\t2\t.\t-\t.\tgene_id "{P53}";\n')
