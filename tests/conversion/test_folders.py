"""What is read of a folder, and what is passed over."""

import shutil

import pytest
from converting import assert_matrix, listed, write

import bigex as bx

COUNTS = {"a.txt": "g1\t1\ng2\t2\n", "b.txt": "g1\t3\ng2\t4\n"}
BYSTANDERS = (
    *("a.txt.summary", "a.txt.md5", "MD5SUMS", "checksums.sha256", "md5sum.txt", "README"),
    *(
        "logs/a.txt",
        "logs/a.txt.parcel",
        "run.log.gz",
        "aLog.final.out",
        "slurm-17.out",
        "job.o1234",
    ),
    *("MANIFEST.txt", "multiqc_data/multiqc_star.txt", "a.bam", "count.sh", "a_summary.txt"),
)


def packed(tmp_path, files):
    write(tmp_path / "in", files)
    shutil.make_archive(tmp_path / "in", "gztar", tmp_path, "in")


@pytest.mark.parametrize("given", ["in", "in/*", "in.tar.gz"])
def test_logs_checksums_and_summaries_are_passed_over(tmp_path, caplog, given):
    packed(tmp_path, COUNTS | dict.fromkeys(BYSTANDERS, "g1\t9\n"))
    assert_matrix(
        bx.convert(tmp_path / given, tmp_path / "x.zarr"), [[1, 2], [3, 4]], "ab", ["g1", "g2"]
    )
    assert "Passed over" in caplog.text


def test_samples_with_names_like_those_of_logs_are_kept(tmp_path):
    names = ["a.log2", "catalog", "log_phase", "stationary"]
    write(tmp_path / "logs", {f"{name}.txt": COUNTS["a.txt"] for name in names})
    assert listed(bx.convert(tmp_path / "logs", tmp_path / "x.zarr")["sample"]) == names


@pytest.mark.parametrize("given", ["in", "in/*"])
def test_the_sample_table_may_lie_among_the_files(tmp_path, given):
    *_, table = write(tmp_path / "in", COUNTS | {"sheet.csv": "id,x\nb,5\na,6\n"})
    assert listed(bx.convert(tmp_path / given, tmp_path / "x.zarr", samples=table)["x"]) == [6, 5]


def test_counts_are_not_merged_with_the_fpkm_beside_them(tmp_path):
    write(tmp_path / "in", {"a.htseq.counts": COUNTS["a.txt"], "a.FPKM-UQ.txt": COUNTS["b.txt"]})
    assert_matrix(bx.convert(tmp_path / "in", tmp_path / "x.zarr"), [[1, 2]], "a", ["g1", "g2"])


def test_a_matrix_named_like_a_summary_can_be_asked_for(tmp_path):
    write(tmp_path / "in", {"gene_summary.txt": COUNTS["a.txt"]})
    with pytest.raises(bx.BigexError, match=r"only logs.*gene_summary.*--member"):
        bx.convert(tmp_path / "in", tmp_path / "x.zarr")
    assert bx.convert(tmp_path / "in", tmp_path / "x.zarr", member="gene_summary.txt").size == 2


def profile(name, value, datatype="CONTINUOUS", kind="MRNA_EXPRESSION", code="01"):
    folder, slash, file = name.rpartition("/")
    return {
        name: f"Hugo_Symbol\tTCGA-AA-0001-{code}\tTCGA-AA-0002-{code}\nTP53\t{value}\t0.5\n",
        f"{folder}{slash}meta_{file}": f"genetic_alteration_type: {kind}\r\n"
        f"datatype: {datatype}\r\ndata_filename: {file}\r\n",
    }


CLINICAL = {
    "people.txt": "#Id\tSex\nPATIENT_ID\tSEX\nTCGA-AA-0001\tF\nTCGA-AA-0002\tM\n",
    "meta_people.txt": "datatype: PATIENT_ATTRIBUTES\ndata_filename: people.txt\n",
    "data_clinical_sample.txt": "PATIENT_ID\tSAMPLE_ID\tTYPE\n"
    "TCGA-AA-0001\tTCGA-AA-0001-01\tPrimary\nTCGA-AA-0002\tTCGA-AA-0002-01\tPrimary\n",
}


@pytest.mark.parametrize("given", ["in", "in.tar.gz"])
def test_meta_files_say_which_file_is_what(tmp_path, given):
    files = CLINICAL | profile("levels.txt", 1) | profile("data_mrna_seq.txt", 2, "Z-SCORE")
    files |= profile("data_expression_rppa.txt", 3, kind="PROTEIN_LEVEL")
    packed(tmp_path, files | profile("data_mirna_seq.txt", 4) | profile("normals/seq.txt", 5))
    X = bx.convert(tmp_path / given, tmp_path / "x.zarr")
    assert (X.values[0, 0], listed(X["SEX"]), listed(X["TYPE"])) == (1, ["F", "M"], ["Primary"] * 2)


@pytest.mark.parametrize("given", ["in", "in.tar.gz"])
@pytest.mark.parametrize("has_meta", [True, False])
def test_normals_are_read_only_if_asked_for(tmp_path, caplog, given, has_meta):
    name = "data_mrna_seq_v2_rsem.txt"
    files = profile(name, 1) | profile(f"normals/{name}", 2, code="11")
    packed(tmp_path, CLINICAL | {n: t for n, t in files.items() if has_meta or "meta_" not in n})
    for member, value in ((None, 1), (name, 1), (f"normals/{name}", 2)):
        X = bx.convert(tmp_path / given, tmp_path / "x.zarr", member=member, overwrite=True)
        assert (X.shape, X.values[0, 0], listed(X["SEX"])) == ((2, 1), value, ["F", "M"])
        assert ("TYPE" in X.coords) == (value == 1)
    assert "data_clinical_sample.txt, which lists none of the samples" in caplog.text


def test_of_two_studies_one_is_chosen_with_its_own_tables(tmp_path):
    for study, sexes in (("a", "\tF\n"), ("b", "\tX\n")):
        files = CLINICAL | profile("rna.txt", 1)
        write(tmp_path / "in" / study, {n: t.replace("\tF\n", sexes) for n, t in files.items()})
    with pytest.raises(bx.BigexError, match=r"offers 'a/rna.txt', 'b/rna.txt'"):
        bx.convert(tmp_path / "in", tmp_path / "x.zarr")
    X = bx.convert(tmp_path / "in", tmp_path / "x.zarr", member="b/rna.txt")
    assert listed(X["SEX"]) == ["X", "M"]
