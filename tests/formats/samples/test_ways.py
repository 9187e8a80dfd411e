"""Joins by file name, by barcode, along a row, and on repeated rows."""

import random

import pandas as pd
import pytest
from converting import convert, listed, write

import bigex as bx
from bigex import BigexError
from bigex.formats.samples import barcodes
from bigex.formats.samples.join import join
from bigex.formats.samples.tables import from_memory


def joined(ids, **columns):
    table = from_memory(pd.DataFrame(columns))
    return join(pd.DataFrame(index=pd.Index(ids, dtype=object)), table, "sample", [])


def keys_given(ids, keys, **others):
    """The key of the row that each sample gets."""
    try:
        return listed(
            joined(ids, sample=keys, x=[f"<{key}>" for key in keys], **others)["x"].str[1:-1]
        )
    except BigexError as error:
        if "no sample id in common" not in str(error):
            raise
        return [None] * len(ids)


@pytest.mark.parametrize(
    "pattern",
    [
        "out/{}.sorted.bam",
        "{}.bam",
        r"C:\runs\{}.BAM",
        "/data/star/{}_Aligned.sortedByCoord.out.bam",
        "{}Aligned.out.bam",
        "star/{}/Aligned.sortedByCoord.out.bam",
        "tophat/{}/accepted_hits.bam",
        "runs/{}/hg38/final.bam",
        "{}_S12_L001_R1_001.fastq.gz",
        "{}.markdup.sorted.bam",
        "{}_(HG-U133_Plus_2).CEL.gz",
        "{}.hg38.q30.bam",
        "X.home.me.out.{}.sorted.bam",
        "{}_quant",
    ],
)
def test_a_file_name_joins_its_plain_id(pattern):
    ids = ["s1", "s10", "s1_2", "wt.a"]
    assert keys_given([pattern.format(name) for name in ids], ["s", *ids[::-1], "s2"]) == ids


@pytest.mark.parametrize(
    ("ids", "keys", "expected"),
    [
        ("GSM101_a.CEL GSM1010_b.CEL.gz", "GSM1010 GSM101", "GSM101 GSM1010"),
        ("GSM101_a GSM102_liver_rep1", "GSM102 GSM101", "GSM101 GSM102"),
        ("s1_liver.bam s2_lung_b.bam", "s2 s1", "s1 s2"),
        ("s1 s2", "raw/s2.CEL raw/s1.CEL", "raw/s1.CEL raw/s2.CEL"),
        ("GSM1 GSM2", "GSM2_b.CEL GSM1_a.CEL", "GSM1_a.CEL GSM2_b.CEL"),
        ("out/s1.bam out/s2.bam", "s2.fq.gz s1.fq.gz", "s1.fq.gz s2.fq.gz"),
        ("s1 s2.bam", "s1 s2", "s1 s2"),
        # None of these may get the row of a sample that only looks like it.
        ("s10.bam s2.bam", "s1 s2", "- s2"),
        ("s1_2.bam s2.bam", "s1 s2", "- s2"),
        ("s1.5.bam s2.bam", "s1 s2", "- s2"),
        ("s1_2.bam s2_2.bam", "s1 s2 s1_2", "s1_2 -"),
        ("a/s1.bam b/s1.bam a/s2.bam", "s1 s2", "- - s2"),
        ("s1 old/s1.bam", "s1 s2", "s1 -"),
        ("p1_tumor.bam p1_normal.bam", "p1 p2", "- -"),
        ("ctl_1.bam ctl_2.bam", "1 2 3 4", "- -"),
        ("KO/WT KO/HET", "WT HET", "- -"),
        ("p1_normal p2_normal", "p1 p2", "- -"),
        ("p1_CD4+ p2_CD4+", "p1_CD4- p2_CD4.", "- p2_CD4."),
    ],
)
def test_each_sample_gets_its_own_row_or_none(ids, keys, expected):
    assert [key or "-" for key in keys_given(ids.split(), keys.split())] == expected.split()


def test_part_of_a_file_name_does_not_join_a_group():
    assert keys_given(["ctl_1.bam", "trt_1.bam"], ["m3", "m4"], group=["ctl", "trt"]) == [None] * 2


def test_files_of_one_sample_join_on_their_plain_ids(tmp_path):
    files = write(tmp_path, {f"GSM{n}_x.featureCounts.txt": f"g\t{n}\nh\t1\n" for n in (7, 8)})
    table = pd.Series({"GSM8": "b", "GSM7": "a"}, name="x")
    assert listed(bx.convert(files, tmp_path / "x.zarr", samples=table)["x"]) == ["a", "b"]


TUMOUR, NORMAL = "TCGA-AA-0001-01A-11R-A00Z-07", "TCGA-AA-0001-11A-01R-A00Z-07"


@pytest.mark.parametrize(
    ("ids", "keys", "expected"),
    [
        ([TUMOUR, NORMAL], ["TCGA-AA-0002", "TCGA-AA-0001"], [1, 1]),
        ([TUMOUR.replace("-", "."), f"out/{NORMAL}.bam"], ["tcga-aa-0001"], [0, 0]),
        ([TUMOUR, NORMAL], ["TCGA-AA-0001-11", "TCGA-AA-0001-01"], [1, 0]),
        (["TCGA-AA-0001-01", "TCGA-AA-0001-06"], [NORMAL, TUMOUR], [1, None]),
        ([TUMOUR, NORMAL], ["TCGA-AA-0001-01B", "TCGA-AA-0001-11A"], [None, 1]),
        ([TUMOUR, NORMAL], ["TCGA-AA-0001-Tumor"], [None, None]),
        (["TARGET-10-PAKSWW-09A-01R"], ["TARGET-10-PAKSWX", "TARGET-10-PAKSWW"], [1]),
        (
            ["GTEX-1117F-0226-SM-5GZZ7", "GTEX-N7MS-0007-SM-2D7W1"],
            ["GTEX-1117", "GTEX-N7MS"],
            [None, 1],
        ),
        (["GTEX-N7MS-0011-R10A-SM-2HMJK"], ["GTEX-N7MS-0011-R1a", "GTEX-N7MS-0011-R10a"], [1]),
    ],
)
def test_barcodes_join_what_they_fall_under(ids, keys, expected):
    assert keys_given(ids, keys) == [None if row is None else keys[row] for row in expected]


def test_the_patient_is_an_annotation(tmp_path, caplog):
    X = convert(tmp_path, f"gene,{TUMOUR},{NORMAL}\nTP53,1,2\n", samples=",sex\nTCGA-AA-0001,F\n")
    assert (listed(X["patient"]), listed(X["sex"])) == (["TCGA-AA-0001"] * 2, ["F", "F"])
    assert "by the patient or donor in each barcode" in caplog.text


def test_a_normal_never_gets_the_row_of_its_tumour(tmp_path):
    columns = {"PATIENT_ID": ["TCGA-AA-0001"], "type": ["Primary"]}
    found = joined([TUMOUR, NORMAL], **columns, SAMPLE_ID=["TCGA-AA-0001-01"])
    assert listed(found["type"]) == ["Primary", None]
    for specimen in ("TCGA-AA-0001-01", "T17"):
        with pytest.raises(BigexError, match=f"no sample id in common.*'{specimen}'"):
            joined([NORMAL], **columns, SAMPLE_ID=[specimen])
    texts = {
        "a": "SAMPLE_ID,PATIENT_ID\nn1,p1\n",
        "b": "SAMPLE_ID,PATIENT_ID,type\nt1,p1,Primary\n",
    }
    with pytest.raises(BigexError, match="no sample id in common"):
        convert(tmp_path, "gene,n1,n2\nTP53,1,2\n", samples=write(tmp_path, texts))


def test_ids_in_two_columns_on_different_rows():
    with pytest.raises(BigexError, match=r"both 'old' and 'new'.*'sample'"):
        joined(["a", "b"], old=["a", "b"], new=["b", "a"], x=[1, 2])
    assert listed(joined(["a", "b"], id=["a", "b"], sample=["b", "a"], x=[1, 2])["x"]) == [2, 1]


def test_no_sample_gets_the_row_of_another():
    """Ids that are parts of each other, some of them left out of the matrix or of the table."""
    rng = random.Random(0)
    names = [
        f"{a}{b}" for a in ("s1", "s2", "s11", "wt") for b in ("", "0", "_1", "_2", ".5", "-b")
    ]
    for _ in range(300):
        ids, keys = ["s7", *rng.sample(names, rng.randint(1, 6))], rng.sample(names, 12)
        pattern = rng.choice(["{}", "{}.bam", "out/{}.sorted.bam", "{}/quant.sf", "{}.CEL.gz"])
        given = keys_given([pattern.format(name) for name in ids], keys)
        assert given == [name if name in keys else None for name in ids]


MATRIX = "gene,s1,s2,s3\nTP53,1,2,3\nMYC,4,5,7\n"


@pytest.mark.parametrize(
    "table",
    [
        ",s3,s1,s2,s9\ngenotype,ko,wt,wt,ko\nage,3,1,2,9\n",
        "sample,s3,s1,s2\ngenotype,ko,wt,wt\nage,3,1,2\n",
        "s3\ts1\ts2\ngenotype\tko\twt\twt\nage\t3\t1\t2\n",
        "Design\n\nfield;S3;S1;S2\ngenotype;ko;wt;wt\nage;3;1;2\n",
        "genotype,ko,wt,wt\nname,s3,s1,s2\nage,3,1,2\n",
        pd.DataFrame({"s3": ["ko", 3], "s1": ["wt", 1], "s2": ["wt", 2]}, ["genotype", "age"]),
    ],
)
def test_a_table_with_samples_in_columns(tmp_path, table):
    X = convert(tmp_path, MATRIX, samples=table)
    assert (listed(X["genotype"]), listed(X["age"])) == (["wt", "wt", "ko"], [1, 2, 3])


def test_samples_in_columns_tell_which_way_round_the_matrix_is(tmp_path):
    X = convert(tmp_path, ",u,v\na,1,2\nb,3,4\nc,5,7\n", samples=",c,b,a\ndose,3,2,1\n")
    assert (listed(X["sample"]), listed(X["dose"])) == (["a", "b", "c"], [1, 2, 3])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Comment[FASTQ_URI]", "a_1.fq a_2.fq b_1.fq b_2.fq"),
        ("R1", "a_1.fq a_2.fq b_1.fq b_2.fq"),
        ("Lane", "1 2 1 1"),
        ("Experiment", "SRX000001 SRX000002 SRX000003 SRX000003"),
        ("end", "fwd rev fwd rev"),
    ],
)
def test_rows_that_differ_only_in_their_run(tmp_path, caplog, heading, cells):
    rows = zip(["s1,liver"] * 2 + ["s2,lung"] * 2, cells.split(), strict=True)
    table = f"Source Name,tissue,{heading}\n" + "".join(f"{a},{b}\n" for a, b in rows)
    X = convert(tmp_path, MATRIX, samples=table)
    assert listed(X["tissue"]) == ["liver", "lung", None]
    assert heading not in X.coords or listed(X[heading])[0] is None
    assert f"differ in {heading!r}" in caplog.text


@pytest.mark.parametrize(
    "table",
    [
        "sample,tissue,file\ns1,liver,a.fq\ns1,lung,b.fq\ns2,skin,c.fq\n",
        "sample,diet,age\ns1,fat,1\ns1,lean,1\ns2,fat,2\ns2,fat,2\n",
        "sample,diet\ns1,fat\ns1,lean\ns2,fat\ns2,lean\n",
        "PATIENT_ID,SEX,AGE\ns1,Male,1\ns1,Female,1\ns2,Male,2\n",
    ],
)
def test_rows_that_contradict_each_other(tmp_path, table):
    column = table.splitlines()[0].split(",")[1]
    with pytest.raises(BigexError, match=f"2 different rows for 's1'.*'{column}' is"):
        convert(tmp_path, MATRIX, samples=table)


def test_a_patient_keeps_what_is_true_of_all_its_samples(tmp_path):
    table = (
        "PATIENT_ID,SAMPLE_ID,TYPE,SEX,GRADE\n"
        "s1,a,Primary,F,2\ns1,b,Metastasis,F,\ns2,c,Primary,M,3\n"
    )
    X = convert(tmp_path, MATRIX, samples=table)
    assert [listed(X[name])[:2] for name in ("TYPE", "SEX", "GRADE")] == [
        [None, "Primary"],
        ["F", "M"],
        [None, 3],
    ]


def test_the_work_does_not_grow_with_ids_times_rows(monkeypatch):
    ids = [f"TCGA-AA-{n:04}-01" for n in range(300)]
    keys = [f"TCGA-BB-{n:04}" for n in range(299)] + ["TCGA-AA-0007"]
    seen, lineage = [], barcodes.lineage
    monkeypatch.setattr(barcodes, "lineage", lambda name: seen.append(name) or lineage(name))
    assert keys_given(ids, keys)[6:8] == [None, "TCGA-AA-0007"]
    assert len(seen) < len(ids) * len(keys) / 4


def test_a_download_from_the_gdc_with_its_sheet_and_clinical_table(tmp_path):
    counts = {f"gdc/u{n}/f{n}.rna_seq.star_gene_counts.tsv": f"g\t{n}\nh\t0\n" for n in (1, 2, 3)}
    sheet = "File ID\tFile Name\tCase ID\tSample ID\n" + "".join(
        f"u{n}\tf{n}.rna_seq.star_gene_counts.tsv\tC3L-{case}\tC3L-{case}-0{n}\n"
        for n, case in ((3, 7), (2, 8), (1, 7))
    )
    clinical = "case_id\tcase_submitter_id\tage\tstage\ttreatment_type\n" + "".join(
        f"{case}\t{kind}\n"
        for case in ("e8\tC3L-8\t'--\tII", "e7\tC3L-7\t61\t'--")
        for kind in ("Radiation", "Drug")
    )
    *_, sheet, clinical = write(tmp_path, counts | {"sheet": sheet, "clinical": clinical})
    X = bx.convert(tmp_path / "gdc", tmp_path / "x.zarr", samples=[sheet, clinical])
    assert (listed(X["age"]), listed(X["stage"])) == ([61, None, 61], [None, "II", None])


def test_numbered_patients_join_though_a_sample_has_none(tmp_path):
    tables = write(tmp_path, {"a": "id,donor\ns1,2\ns2,1\n", "b": "Donor ID,age\n1,50\n2,60\n"})
    assert listed(convert(tmp_path, MATRIX, samples=tables)["age"]) == [60, 50, None]


def test_other_samples_of_a_donor_lend_no_labels(tmp_path):
    tables = write(tmp_path, {"a": "lib,donor\ns1,d1\n", "b": "lib,donor,tissue\ns9,d1,skin\n"})
    with pytest.raises(BigexError, match="no sample id in common"):
        convert(tmp_path, MATRIX, samples=tables)


@pytest.mark.parametrize("header", ["sample,group,dose,day\n", "field,s3,s1,s2,s4\n"])
def test_a_header_alone_gives_no_labels(tmp_path, header):
    with pytest.raises(BigexError, match="no rows"):
        convert(tmp_path, MATRIX, samples=header)


def test_numbered_files_do_not_join_replicate_numbers():
    assert keys_given(["a/1.bam", "a/2.bam"], ["x", "y"], replicate=[2, 1]) == [None, None]


def test_each_run_may_have_its_own_depth(tmp_path):
    X = convert(
        tmp_path, MATRIX, samples="id,run,diet,depth\ns1,a,fat,5\ns1,b,fat,6\ns2,c,lean,7\n"
    )
    assert (listed(X["diet"])[:2], listed(X["depth"])[:2]) == (["fat", "lean"], [None, 7])


def test_a_table_with_sample_types_is_no_table_of_patients():
    with pytest.raises(BigexError, match="a patient in common is not enough"):
        joined([NORMAL], patient=["TCGA-AA-0001"], sample_type=["Tumor"])
