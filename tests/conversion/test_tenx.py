import shutil

import pandas as pd
import pytest
from atlases import assert_frame, counts, market_text, symbols, tenx_folder, tenx_h5
from click.testing import CliRunner
from converting import listed, write
from scipy import sparse
from servers import serving

import bigex as bx
from bigex.cli import main

A, B = (counts(n, 5, seed=n).rename(lambda name: f"AAC{name[3:]}-1") for n in (3, 4))
BOTH = pd.concat([A.rename("GSM1_wt_{}".format), B.rename("GSM2_ko_{}".format)])
TYPES = ["Gene Expression", "Antibody Capture", *["Gene Expression"] * 2, "CRISPR Guide Capture"]


@pytest.fixture
def convert(tmp_path):
    return lambda source, **how: bx.convert(source, tmp_path / "x.zarr", overwrite=True, **how)


@pytest.fixture
def series(tmp_path):
    tenx_folder(tmp_path / "in", A, prefix="GSM1_wt_")
    return tenx_folder(tmp_path / "in", B, prefix="GSM2_ko.", version=2, order="shuffled")


@pytest.mark.parametrize("layout", [tenx_folder, tenx_h5])
def test_other_features_are_kept_apart_from_genes(tmp_path, convert, caplog, layout):
    source = layout(tmp_path / "in", A, types=TYPES)
    assert_frame(convert(source), A.iloc[:, [0, 2, 3]])
    assert "Left out 1 'Antibody Capture' and 1 'CRISPR Guide Capture' features" in caplog.text
    assert_frame(convert(source, layer="antibody capture"), A.iloc[:, [1]])
    assert listed(convert(source, layer="all")["feature_type"]) == TYPES
    with pytest.raises(bx.BigexError, match="Did you mean 'Antibody Capture'"):
        convert(source, layer="Antibody Cap")


def test_the_genome_of_an_old_file_must_be_chosen(tmp_path, convert):
    tenx_h5(tmp_path / "x.h5", A, genome="hg19")
    source = tenx_h5(tmp_path / "x.h5", B, genome="mm10")
    with pytest.raises(bx.BigexError, match=r"'hg19', 'mm10'. Choose one, as with --layer hg19"):
        convert(source)
    assert_frame(X := convert(source, layer="mm10"), B)
    assert listed(X["symbol"]) == symbols(B)


@pytest.mark.parametrize("given", ["folder", "tar", "zip", "pattern", "matrices"])
def test_the_libraries_of_a_series_are_stacked(series, convert, given):
    source = {"folder": series, "pattern": series / "*", "matrices": series / "*.mtx*"}.get(given)
    source = source or shutil.make_archive(series, given, series)
    assert_frame(X := convert(source), BOTH)
    assert listed(X["cohort"]) == ["GSM1_wt"] * 3 + ["GSM2_ko"] * 4
    if given in ("folder", "tar"):
        for member in ("GSM2", "GSM2_ko.matrix.mtx"):
            assert_frame(convert(source, member=member), B)


def test_one_library_of_a_series(series, convert):
    assert_frame(convert(series / "GSM1_wt_matrix.mtx.gz"), A)
    (series / "GSM1_wt_matrix.mtx.gz").write_text(
        market_text(sparse.coo_array((5, 3))).decode() + "!"
    )
    assert_frame(convert(series, where="cohort=GSM2_ko"), BOTH[3:])


def test_a_table_of_libraries_describes_their_cells(series, convert):
    table = pd.DataFrame({"accession": ["GSM2", "GSM1"], "genotype": ["ko", "wt"]})
    assert listed(convert(series, samples=table)["genotype"]) == ["wt"] * 3 + ["ko"] * 4


def test_the_shell_stacks_hdf5_files_as_python_does(tmp_path):
    files = [
        str(tenx_h5(tmp_path / f"{name}_filtered_feature_bc_matrix.h5", frame))
        for name, frame in (("GSM1_wt", A), ("GSM2_ko", B))
    ]
    assert CliRunner().invoke(main, ["convert", *files, str(tmp_path / "x.zarr")]).exit_code == 0
    assert_frame(bx.open(tmp_path / "x.zarr"), BOTH)


def test_libraries_merge_by_gene(tmp_path, convert, caplog):
    tenx_folder(tmp_path / "in/GSM1_wt/outs/filtered_feature_bc_matrix", A)
    tenx_h5(tmp_path / "in/GSM2_ko_filtered_feature_bc_matrix.h5", B.iloc[:, [4, 0, 2]])
    assert_frame(convert(tmp_path / "in"), BOTH.iloc[:, [0, 2, 4]])
    assert "Kept the 3 genes that all the matrices have, of up to 5" in caplog.text
    tenx_folder(tmp_path / "in/mouse", A.rename(columns=str.lower))
    with pytest.raises(bx.BigexError, match="no gene in common"):
        convert(tmp_path / "in")


def test_cell_rangers_and_starsolos_folders_give_the_filtered_genes(tmp_path, convert):
    for kind, frame in (("filtered", A), ("raw", B)):
        tenx_folder(tmp_path / f"outs/{kind}_feature_bc_matrix", frame)
        tenx_h5(tmp_path / f"outs/{kind}_feature_bc_matrix.h5", frame)
        tenx_folder(tmp_path / f"Solo.out/Gene/{kind}", frame)
        tenx_folder(tmp_path / f"Solo.out/GeneFull/{kind}", 2 * frame)
    write(tmp_path, {"outs/analysis/pca.csv": "Barcode,PC-1\nAAC0-1,0.5\n"})
    assert_frame(convert(tmp_path / "outs"), A)
    assert_frame(convert(tmp_path / "Solo.out"), A)
    assert_frame(convert(tmp_path / "outs", member="raw_feature_bc_matrix"), B)


def test_matrices_of_the_same_cells_are_not_stacked(tmp_path, convert):
    folder = tenx_folder(tmp_path / "in", A, version=2)
    (folder / "matrix.mtx").rename(folder / "spliced.mtx")
    write(folder, {"unspliced.mtx": market_text(sparse.coo_array(2 * A.T))})
    with pytest.raises(
        bx.BigexError, match=r"matrices of the same cells. Choose one with --member"
    ):
        convert(folder)
    assert_frame(convert(folder, member="unspliced.mtx"), 2 * A)


def test_libraries_may_share_a_list_of_genes_but_not_lack_one(series, convert):
    (series / "GSM2_ko.genes.tsv").unlink()
    (series / "GSM1_wt_features.tsv.gz").rename(series / "GSE9_features.tsv.gz")
    assert_frame(convert(series), BOTH)
    (series / "GSM2_ko.barcodes.tsv").unlink()
    with pytest.raises(bx.BigexError, match=r"GSM2_ko.matrix.mtx has .*(no file like|no list)"):
        convert(series)


@pytest.mark.parametrize(
    ("names", "is_transposed"),
    [
        (("cells_x_genes.mtx", "cells_x_genes.barcodes.txt", "cells_x_genes.genes.txt"), True),
        (("DGE.mtx", "cell_metadata.csv", "all_genes.csv"), True),
        (("E-MTAB-1.counts.mtx", "E-MTAB-1.counts.mtx_cols", "E-MTAB-1.counts.mtx_rows"), False),
        (("GSE1_matrix_a.mtx", "GSE1_barcodes_a.tsv", "GSE1_genes_a.tsv"), False),
    ],
)
def test_other_tools_names(tmp_path, convert, names, is_transposed):
    matrix = market_text(sparse.coo_array(A if is_transposed else A.T))
    contents = matrix, "\n".join(A.index), "\n".join(A.columns)
    write(tmp_path / "in", dict(zip(names, contents, strict=True)))
    assert_frame(convert(tmp_path / "in"), A)


GENES = pd.DataFrame({"gene_id": A.columns, "symbol": symbols(A)})


@pytest.mark.parametrize(
    "text",
    [
        GENES.to_csv(index=False, header=False, sep=";", lineterminator="\r\n"),
        GENES.to_csv(index=False),
        GENES.to_csv(),
        GENES.set_axis(["gene expression", *TYPES[:1] * 3, ""]).to_csv(header=False),
        "\ufeff" + GENES.to_csv(index=False, header=False, sep="\t") + "\t\n\n",
        '"V1" "V2"\n' + GENES.set_axis(list("12345")).to_csv(header=False, sep=" ", quoting=1),
    ],
)
def test_lists_as_people_save_them(tmp_path, convert, text):
    write(tenx_folder(tmp_path / "in", A, version=2), {"genes.tsv": text})
    assert_frame(X := convert(tmp_path / "in"), A)
    assert listed(X["symbol"]) == symbols(A)


@pytest.mark.parametrize("barcodes", [A.index[1:], ["TTT-1", *A.index]])
def test_a_list_of_another_length_is_refused(tmp_path, convert, barcodes):
    write(tenx_folder(tmp_path / "in", A, version=2), {"barcodes.tsv": "\n".join(barcodes)})
    with pytest.raises(bx.BigexError, match=f"3 columns, but .* barcodes.tsv has {len(barcodes)}"):
        convert(tmp_path / "in")


def test_a_matrix_on_a_web_server_finds_its_lists(series, convert):
    with serving(series) as server:
        assert_frame(convert(f"{server.url}/GSM1_wt_matrix.mtx.gz"), A)
