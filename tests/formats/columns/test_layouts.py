"""The layouts that tools and people write, each filled with simulated numbers."""

import re

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed
from headings import DESEQ, EDGER, LIMMA, N_GENES, counts, each, table

import bigex as bx

CUFFLINKS = "tracking_id=id, class_code=call, gene_short_name=text, locus=text, "
MAXQUANT = (
    "Protein IDs=text, Number of proteins=few, Peptides=few, "
    + each("Peptides @=few", "a b c") + ", Mol. weight [kDa]=real, Q-value=p, Score=real, "
    + each("Sequence coverage @ [%]=small", "a b c") + ", Intensity=place, "
    + each("Intensity @=count", "a b c") + ", iBAQ=real, " + each("iBAQ @=real", "a b c") + ", "
    + each("LFQ intensity @=count>@", "a b c") + ", " + each("MS/MS count @=few", "a b c")
    + ", Reverse=empty, id=few"
)  # fmt: skip

READ = {
    "GenomeStudio": "PROBE_ID=id, SYMBOL=text, " + each(
        "@.AVG_Signal=real>@, @.Detection Pval=p, @.BEAD_STDERR=low, @.Avg_NBEADS=few",
        "5412_A 5412_B 5413_A",
    ) + ", CHROMOSOME=few, PROBE_START=place, ARRAY_ADDRESS_ID=place",
    "BeadStudio": "TargetID=id, " + each(
        "MIN_Signal-@=real, AVG_Signal-@=real>@, MAX_Signal-@=real, NARRAYS-@=few, "
        "ARRAY_STDEV-@=empty, Detection-@=p", "1412_A 1412_B",
    ),
    "GEO non-normalized": "ID_REF=id, " + each("SAMPLE @=real>, Detection Pval=p", "1 2 3"),
    "the same through R": "ID_REF=id, u=real>, Detection.Pval=p, v=real>, Detection.Pval.1=p",
    "a suffix on one quantity": "ID_REF=id, " + each("@=real>, @.Detection Pval=p", "wt ko"),
    "MAS 5": "Probe Set ID=id, " + each(
        "@_Signal=real>@, @_Detection=call, @_Detection p-value=p", "a1 a2 b1"
    ),
    "calls and p-values": "ID_REF=id, " + each("@=real>, ABS_CALL=call, P=p", "u v w"),
    "Cuffdiff": CUFFLINKS + each(
        "@_FPKM=real>@, @_conf_lo=real, @_conf_hi=real, @_status=call", "q1 q2"
    ),
    "Novogene": "gene_id=id, " + each("@_count=count>@", "A1 A2 B1 B2") + ", "
    + each("@_fpkm=low", "A1 A2 B1 B2") + ", A=real, B=real, log2FoldChange=signed, pvalue=p, "
    "gene_name=text, gene_chr=few, gene_start=place, gene_length=length, tf_family=text",
    "prefixes": "gene=id, " + each("FPKM.@=low", "c_1 c_2 t_1 t_2") + ", "
    + each("count.@=count>@", "c_1 c_2 t_1 t_2"),
    "raw and normalized": "gene=id, " + each("@_norm_count=real, @_raw_count=count>@", "u v w"),
    "plain counts and TPM": "gene=id, " + each("@=count>", "u v") + ", " + each("@ TPM=low", "u v"),
    "in brackets": "gene=id, " + each("@ (TPM)=low, @ (counts)=count>@", "liver lung"),
    "GeneSpring": "ID=id, " + each("[@](raw)=log>@, [@](normalized)=log", "s1 s2 s3"),
    "GeneSpring's files": "ID=id, " + each("[@](normalized)=signed", "a.CEL b.CEL") + ", "
    + each("[@](raw)=real>@", "a.CEL b.CEL"),
    "brackets in names": "gene=id, " + each("@_count=count>@, @_TPM=low", "wt(1) wt(2) ko(1)"),
    "macrophages": "gene=id, " + each("raw_@=count>, bmdm_@=count>", "ctl lps"),
    "samples named like traits": "gene=id, " + each("@=real>", "OS RIN low_dose high_dose day_7"),
    "MaxQuant": MAXQUANT,
    "means and errors": "gene=id, " + each("@_mean=real>@, @_sd=low", "liver lung skin"),
    "DESeq2": f"=id, {DESEQ}, " + each("@=real>", "liver lung skin"),
    "DESeq2 last": "Row.names=id, " + each("@=count>", "c1 c2 t1 t2") + f", {DESEQ}, symbol=text",
    "limma": f"ID=id, {LIMMA}, " + each("@=log>", "GSM1 GSM2 GSM3"),
    "edgeR": f"gene=id, {EDGER}, " + each("@=count>", "A B C D"),
    "two comparisons": "gene=id, " + each("@=count>", "a1 a2 b1 b2 c1 c2") + ", "
    + each("@_log2FC=signed, @_pvalue=p, @_FDR=p", "b_vs_a c_vs_a"),
    "group means": "gene=id, " + each("@=real>", "c1 c2 t1 t2") + ", c_mean=real, c_sd=low, "
    "t_mean=real, t_sd=low",
    "HOMER": "Transcript/RepeatID (cmd=x)=id, chr=text, start=place, end=place, strand=call, "
    "Length=length, Copies=few, Annotation/Divergence=text, " + each("tags/@/=count>", "a1 a2 a3"),
    "unknown p-values": "gene=id, Irrtum=p, " + each("@=count>", "liver lung skin"),
    "unknown positions": "gene=id, Anfang=place, Ende=place, " + each("@=count>", "s1 s2 s3"),
    "unknown lengths": "gene=id, Laenge=length, " + each("@=count>", "s1 s2 s3"),
    "unknown ids": "gene=id, Nummer=length, " + each("@=log>", "s1 s2 s3"),
    "unknown fractions": "gene=id, " + each("@=count>", "s1 s2 s3") + ", Anteil=real",
    "unknown flags": "gene=id, Exons=few, " + each("@=count>", "s1 s2 s3") + ", signifikant=flag",
    "unknown constants": "gene=id, Art=taxon, " + each("@=count>", "s1 s2 s3"),
    "unknown ratios": "gene=id, " + each("@=low>", "s1 s2 s3") + ", FC=small, p=p",
    "text among values": "gene=id, liver=real>, remark=text, lung=real>, skin=real>",
    "factorial": "gene=id, " + each("@_ctl=count>, @_drug=count>", "liver lung skin"),
    "pairs": "gene=id, " + each("@_T=real>, @_N=real>", "P1 P2 P3"),
    "input and pull-down": "gene=id, " + each("@_input=count>, @_IP=few>", "m1 m2 m3"),
    "one quantity": "gene=id, " + each("@_count=count>", "c_1 c_2 t_1 t_2"),
    "samples named like statistics": "gene=id, " + each("@=count>", "FDR_1 FDR_2 SD_1 SD_2 FC_1"),
    "diets": "gene=id, " + each("@_SD=real>, @_HFD=real>", "m1 m2 m3"),
    "normal and tumour": "gene=id, " + each("@_norm=real>, @_tum=real>", "P1 P2"),
    "total RNA": "gene=id, " + each("@_total=count>, @_polysome=count>", "wt ko"),
    "cell types": "gene=id, " + each("@=real>", "B T NK alpha beta"),
    "means of tissues": "gene=id, " + each("@_mean=real>", "liver lung skin"),
    "methylation": "probe=id, " + each("@=p>", "s1 s2 s3 pool"),
    "z-scores": "gene=id, " + each("@=signed>", "s1 s2 s3 pool"),
    "a blank": "gene=id, water=zero>, " + each("@=real>", "s1 s2 s3"),
}  # fmt: skip

ONE_SAMPLE = {
    "Cufflinks": CUFFLINKS + "coverage=low, FPKM=real>, FPKM_conf_lo=real, FPKM_conf_hi=real",
    "StringTie": "Gene ID=id, Start=place, End=place, Coverage=low, FPKM=low, TPM=low>",
    "StringTie on Ensembl": "Gene ID=id, Reference=few, Coverage=low, FPKM=low, TPM=low>",
    "Ballgown": "t_name=id, num_exons=few, length=length, cov=low, FPKM=low>",
    "a GEO sample": "ID_REF=id, VALUE=real>, ABS_CALL=call, DETECTION P-VALUE=p",
    "named": "gene=id, liver_fpkm=low, liver_count=count>",
}


@pytest.mark.parametrize("name", READ)
def test_only_samples_become_samples(tmp_path, name):
    text, samples = table(READ[name])
    X = convert(tmp_path, text)
    assert_matrix(X, list(samples.values()), samples, X["gene"].values)


@pytest.mark.parametrize("name", ["GenomeStudio", "MaxQuant", "edgeR", "unknown positions"])
@pytest.mark.parametrize("form", ["DataFrame", "to_parquet", "to_excel"])
def test_every_format_has_the_same_rules(tmp_path, name, form):
    pytest.importorskip({"to_parquet": "pyarrow", "to_excel": "openpyxl"}.get(form, "pandas"))
    text, samples = table(READ[name])
    (tmp_path / "table").write_text(text)
    source = pd.read_csv(tmp_path / "table", sep="\t", index_col=0)
    if form != "DataFrame":
        getattr(source, form)(source := tmp_path / "table.xlsx")
    X = bx.convert(source, tmp_path / "x.zarr")
    assert_matrix(X, list(samples.values()), samples, X["gene"].values)


@pytest.mark.parametrize("name", ONE_SAMPLE)
def test_the_quantities_of_one_sample(tmp_path, name):
    text, samples = table(ONE_SAMPLE[name])
    assert convert(tmp_path, text).values.tolist() == np.float32([*samples.values()]).tolist()
    (tmp_path / "other.txt").write_text(text)
    X = bx.convert([tmp_path / "matrix.txt", tmp_path / "other.txt"], tmp_path / "x.zarr")
    assert_matrix(X, [*samples.values()] * 2, ["matrix", "other"], X["gene"].values)


@pytest.mark.parametrize(
    ("layout", "chosen", "samples"),
    [
        ("MaxQuant", "Intensity", "Intensity a:a|Intensity b:b|Intensity c:c"),
        ("MaxQuant", "ibaq", "iBAQ a:a|iBAQ b:b|iBAQ c:c"),
        ("raw and normalized", "norm_count", "u_norm_count:u|v_norm_count:v|w_norm_count:w"),
        ("prefixes", "FPKM.c_*", "FPKM.c_1:FPKM.c_1|FPKM.c_2:FPKM.c_2"),
        ("factorial", "_drug", "liver_drug:liver|lung_drug:lung|skin_drug:skin"),
        ("DESeq2", "lung,skin", "lung:lung|skin:skin"),
        ("DESeq2", "padj", "padj:matrix"),
    ],
)
def test_the_values_can_be_chosen(tmp_path, layout, chosen, samples):
    X = convert(tmp_path, table(READ[layout])[0], value_column=chosen)
    headings, names = zip(*(pair.split(":") for pair in samples.split("|")), strict=True)
    expected = pd.read_csv(tmp_path / "matrix.txt", sep="\t", index_col=0)[list(headings)]
    assert_matrix(X, expected.T, names, expected.index)


def test_the_notes_say_what_was_taken_and_set_aside(tmp_path, caplog):
    convert(tmp_path, table(READ["Novogene"])[0])
    assert "Took 'count' of each sample, and left out 'fpkm'" in caplog.text
    assert re.search("Kept 'A', 'B', 'log2FoldChange', .* as gene annotations", caplog.text)


def test_the_sample_table_settles_doubts_both_ways(tmp_path):
    text, _ = table("gene=id, Nummer=length, liver=log, lung=log, status=log, padj=p")
    X = convert(tmp_path, text, samples="id,n\nliver,1\nlung,2\nstatus,3\n")
    assert listed(X["sample"]) == ["liver", "lung", "status"]


@pytest.mark.parametrize(
    "text",
    [
        "Gene Description,Gene Accession Number,1,call,2,call\nu,x_at,-2,A,3,A\nv,y_at,5,P,7,A\n",
        "Description,Accession,1,,2,\n,CH1,,CH2,,\n2\nu,x_at,-2,A,3,A\nv,y_at,5,P,7,A\n",
        "sample,x_at,y_at\n1,-2,5\ncall,A,P\n2,3,7\ncall,P,A\n",
    ],
)
def test_calls_among_numbered_samples(tmp_path, text):
    assert_matrix(convert(tmp_path, text), [[-2, 5], [3, 7]], "12", ["x_at", "y_at"])


def test_rounded_normalized_counts_are_no_further_samples(tmp_path):
    raw = counts()
    scaled = (raw * [1.1, 0.9, 1, 1.3]).round().astype(int).add_prefix("norm.")
    assert_matrix(convert(tmp_path, raw.join(scaled).to_csv()), raw.T, raw.columns, raw.index)


def test_a_dye_swap_is_a_sample(tmp_path):
    ratios = np.log2(counts() + 1) - 7
    frame = ratios.rename(columns={"s3": "swap"}) * [1, 1, 1, -1]
    assert listed(convert(tmp_path, frame.to_csv())["sample"]) == ["s0", "s1", "s2", "swap"]


def test_a_maximum_is_no_sample(tmp_path):
    raw = counts()
    X = convert(tmp_path, raw.assign(Spitze=raw.max(axis=1)).to_csv())
    assert_matrix(X, raw.T, raw.columns, raw.index)


@pytest.mark.parametrize("values", [[0.81], [8], [6, 6], [2401] * 9 + [4802]])
def test_a_few_reads_may_scale_to_anything(tmp_path, values):
    frame = (counts() / 7).assign(pool=np.pad(values, (0, N_GENES - len(values))))
    assert_matrix(convert(tmp_path, frame.to_csv()), frame.T, frame.columns, frame.index)


@pytest.mark.parametrize("genes", ["TOP1 TOP2 TPM1 TPM2", "TH TK1 TK2 TPM1 TPM2 TPR TTN TUB TXN"])
def test_tropomyosins_are_no_quantity(tmp_path, genes):
    genes = genes.split()
    frame = (counts(len(genes))[:6] / 7).set_axis(genes, axis=1)
    frame.index = [f"GSM{n}" for n in range(6)]
    assert_matrix(convert(tmp_path, frame.to_csv()), frame, frame.index, genes)


@pytest.mark.parametrize("genes", [["TP53", "MYC", "EGFR", "KRAS"], ["7157", "4609", "1956", "38"]])
@pytest.mark.parametrize("samples", ["uwx", "123"])
@pytest.mark.parametrize("order", ["gsv", "vsg", "svg"])
def test_single_letters_may_head_a_long_table(tmp_path, genes, samples, order):
    values = np.arange(12).reshape(3, 4) + 0.5
    rows = [(genes[g], samples[s], value) for (s, g), value in np.ndenumerate(values)]
    text = pd.DataFrame(rows, columns=list("gsv"))[list(order)].to_csv(index=False)
    assert_matrix(convert(tmp_path, text), values, samples, genes)
