"""The layouts that tools and people write, each filled with simulated numbers."""

import ast
import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from converting import assert_matrix, convert, listed, write

import bigex as bx

N_GENES = 200


def table(layout, seed=0):
    """From ``heading=kind`` with commas between. ``heading=kind>name`` is the sample ``name``."""
    random = np.random.default_rng(seed)
    level = random.lognormal(5, 1.5, N_GENES)
    kinds = {
        "id": lambda: [f"ENSG{n:011}" for n in range(N_GENES)],
        "text": lambda: [f"w{n}x" for n in random.permutation(N_GENES)],
        "call": lambda: random.choice(list("PAM"), N_GENES),
        "count": lambda: random.poisson(level * random.lognormal(0, 0.2, N_GENES)),
        "real": lambda: (level * random.lognormal(0, 0.2, N_GENES)).round(2),
        "low": lambda: (level * random.lognormal(-3, 0.2, N_GENES)).round(3),
        "log": lambda: (np.log2(level) + random.normal(0, 0.3, N_GENES)).round(3),
        "p": lambda: random.random(N_GENES).round(4),
        "signed": lambda: random.normal(0, 1.5, N_GENES).round(3),
        "small": lambda: random.uniform(0.1, 2, N_GENES).round(3),
        "few": lambda: random.integers(1, 40, N_GENES),
        "length": lambda: random.integers(300, 9000, N_GENES),
        "place": lambda: random.integers(10**6, 10**7, N_GENES),
        "zero": lambda: [0] * N_GENES,
        "flag": lambda: random.integers(0, 2, N_GENES),
        "taxon": lambda: [9606] * N_GENES,
        "empty": lambda: [""] * N_GENES,
    }
    columns, samples = [], {}
    for column in layout.split(","):
        heading, kind, name = re.fullmatch(r"(.*)=(\w+)(>.*)?", column.strip()).groups()
        columns.append([heading, *kinds[kind]()])
        if name:
            samples[name[1:] or heading] = columns[-1][1:]
    return "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)), samples


def each(pattern, names):
    return ", ".join(pattern.replace("@", name) for name in names.split())


DESEQ = "baseMean=real, log2FoldChange=signed, lfcSE=small, stat=signed, pvalue=p, padj=p"
LIMMA = "logFC=signed, AveExpr=log, t=signed, P.Value=p, adj.P.Val=p, B=signed"
EDGER = "logFC=signed, logCPM=log, LR=small, PValue=p, FDR=p"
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

RESULTS = {
    "DESeq2": f"=id, {DESEQ}",
    "DESeq": "id=id, baseMean=real, baseMeanA=real, baseMeanB=real, foldChange=small, pval=p",
    "limma": f"ID=id, {LIMMA}",
    "edgeR": f"=id, {EDGER}",
    "Seurat": "=id, p_val=p, avg_log2FC=signed, pct.1=p, pct.2=p, p_val_adj=p, cluster=few",
    "Cuffdiff": "test_id=id, gene=text, sample_1=call, sample_2=call, status=call, value_1=real, "
    "value_2=real, log2(fold_change)=signed, test_stat=signed, p_value=p, q_value=p",
    "sleuth": "target_id=id, pval=p, qval=p, b=signed, se_b=small, mean_obs=log, var_obs=small",
    "Expression Atlas": "Gene ID=id, "
    + each("@.p-value=p, @.log2foldchange=signed", "g1_g2 g1_g3"),
    "scanpy": "names=id, scores=signed, logfoldchanges=signed, pvals=p, pvals_adj=p",
    "limma's F test": "=id, u.v=signed, u.w=signed, AveExpr=log, F=small, P.Value=p",
    "unknown statistics": "gene=id, pval=p, qval=p, Streuung=small, Rest=small, Anteil=p",
    "one more column": "gene=id, Staerke=real, logFC=signed, PValue=p",
}

#: Each with what its refusal names.
DIVIDED = {
    "gene=id, Mittel=real, Faktor=signed, Irrtum=p, korrigiert=p": "'Irrtum'",
    "gene=id, " + each("@.roh=count, @.fein=low", "u v w"): "'roh', 'fein'",
    "gene=id, Gewicht=real, symbol=text, " + each("@=real", "s1 s2 s3"): "'Gewicht'",
    "gene=id, Nummer eins=length, " + each("@=log", "liver lung skin"): "'Nummer eins'",
    "gene=id, " + each("@=low", "liver lung skin") + ", FC=small, p=p": ": 'FC', 'p' may",
    RESULTS["limma's F test"]: "'u.v', 'u.w' do not agree",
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


@pytest.mark.parametrize("name", RESULTS)
def test_results_are_refused(tmp_path, name):
    with pytest.raises(bx.BigexError, match="table of test results, with no samples"):
        convert(tmp_path, table(RESULTS[name])[0])


@pytest.mark.parametrize("layout", [*DIVIDED, RESULTS["limma"]])
def test_each_piece_of_advice_works(tmp_path, layout):
    text, shapes = table(layout)[0], set()
    with pytest.raises(bx.BigexError, match=DIVIDED.get(layout, "'logFC'")) as refusal:
        convert(tmp_path, text)
    advice = re.findall(r"(--[^(]*) \(in Python, (\w+)=('.*?')\)", str(refusal.value))
    for in_shell, name, value in advice:
        assert shlex.split(in_shell) == [f"--{name.replace('_', '-')}", ast.literal_eval(value)]
        shapes.add(convert(tmp_path, text, **{name: ast.literal_eval(value)}).shape)
    assert len(shapes) == len(advice) > 0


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
    ("header", "samples", "values"),
    [
        ("REF,u,u,v,v\ngene,rpkm,raw_counts,rpkm,raw_counts", "uv", [1, 3]),
        (",u,,v,\ngene,count,TPM,count,TPM", "uv", [0, 2]),
        ("gene,TPM,,Counts,\n,u,v,u,v", "uv", [2, 3]),
        (",wt,wt,ko,ko\ngene,r1,r2,r1,r2", ["wt_r1", "wt_r2", "ko_r1", "ko_r2"], [0, 1, 2, 3]),
        ("gene,wt,wt,ko,ko\n,1,2,1,2", ["wt_1", "wt_2", "ko_1", "ko_2"], [0, 1, 2, 3]),
        ("who,u,u,v,v\nwhat,count,TPM,count,TPM\ngene,,,,", "uv", [0, 2]),
    ],
)
def test_two_header_rows(tmp_path, header, samples, values):
    X = convert(tmp_path, f"{header}\nTP53,1,2,3,4\nMYC,5,6,7,8\n")
    assert_matrix(X, np.array([[1, 5], [2, 6], [3, 7], [4, 8]])[values], samples, ["TP53", "MYC"])


def test_two_levels_of_a_data_frame_are_two_header_rows(tmp_path):
    columns = pd.MultiIndex.from_product([["u", "v"], ["TPM", "count"]])
    X = bx.convert(pd.DataFrame([[1, 2, 3, 4]], ["TP53"], columns), tmp_path / "x.zarr")
    assert_matrix(X, [[2], [4]], "uv", ["TP53"])


def test_rows_of_labels_describe_the_samples(tmp_path):
    text = "site,x,x,y\ngene,a,b,c\nage,61,NA,45\ndiet,low,high,low\nTP53,1,2,3\nMYC,4,5,7\n"
    X = convert(tmp_path, text + "class,0,1,1\nMean,2.5,3.5,5\nsmoker,no,no,yes\n")
    assert_matrix(X, [[1, 4], [2, 5], [3, 7]], "abc", ["TP53", "MYC"])
    assert [listed(X[name]) for name in ("site", "age", "diet", "class", "smoker")] == [
        list("xxy"), [61, None, 45], ["low", "high", "low"], [0, 1, 1], ["no", "no", "yes"],
    ]  # fmt: skip


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize("transposed", [True, False])
def test_unknown_labels_and_totals_either_way_round(tmp_path, transposed, as_text):
    values = np.random.default_rng(0).lognormal(2, 1, (12, 20)).round(2)
    genes, samples = [f"ENSG{n:011}" for n in range(20)], [f"m{n}" for n in range(12)]
    frame = pd.DataFrame(values, samples, genes).assign(krank=[0, 1] * 6)
    frame.loc["Summe"] = frame.sum()
    frame = frame.T if transposed else frame
    X = convert(tmp_path, frame.to_csv()) if as_text else bx.convert(frame, tmp_path / "x.zarr")
    assert_matrix(X, values, samples, genes)
    assert listed(X["krank"]) == [0, 1] * 6
    np.testing.assert_allclose(X["Summe"], values.sum(axis=0), rtol=1e-6)


def test_rows_may_leave_out_their_last_text_but_no_value(tmp_path):
    text = "gene,s1,s2,product,EC\ng1,1,2,kinase\ng2,3,4\ng3,5,6,lyase,4.1.1.1\n"
    X = convert(tmp_path, text)
    assert [listed(X["product"]), listed(X["EC"])] == [
        ["kinase", None, "lyase"], [None, None, "4.1.1.1"],
    ]  # fmt: skip
    for row, message in (("g4,7", "expected 2 values"), ("g4,7,ligase", "cannot read 'ligase'")):
        with pytest.raises(bx.BigexError, match=f"line 5.*{message}"):
            convert(tmp_path, text + row)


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


def test_a_transposed_data_frame_keeps_its_labels(tmp_path):
    frame = pd.DataFrame({"diet": ["u", "v"], "TP53": [1, 2.5], "MYC": [3, 4]}, ["a", "b"])
    X = bx.convert(frame.T, tmp_path / "x.zarr")
    assert_matrix(X, [[1, 3], [2.5, 4]], "ab", ["TP53", "MYC"])
    assert listed(X["diet"]) == ["u", "v"]


def test_a_sample_that_starts_with_words_is_no_annotation(tmp_path):
    with pytest.raises(bx.BigexError, match=r"line 2, column 3 \('s2'\): cannot read 'ND'"):
        convert(tmp_path, "gene,s1,s2,s3\ng1,1,ND,2\ng2,3,ND,4\n")


def test_symbols_under_the_heading_sample_are_asked_about(tmp_path):
    text = "sample,left_a,left_b\nRNF14,1,2\nUBE2Q1,3,4\nREM1,5,6\n"
    with pytest.raises(bx.BigexError, match=r"'RNF14'.*--samples-in columns.*--samples-in rows"):
        convert(tmp_path, text)
    assert listed(convert(tmp_path, text, samples_in="columns")["sample"]) == ["left_a", "left_b"]


def counts(n_samples=4):
    text, _ = table("gene=id, " + each("s@=count", " ".join(map(str, range(n_samples)))))
    return pd.read_csv(io.StringIO(text), sep="\t", index_col=0)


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


def test_numeric_labels_above_the_header(tmp_path):
    X = convert(tmp_path, "age,71,82,9\nweight,1.5,2,3\ngene,a,b,c\nTP53,1,2,3\nMYC,4,5,7\n")
    assert_matrix(X, [[1, 4], [2, 5], [3, 7]], "abc", ["TP53", "MYC"])
    assert [listed(X["age"]), listed(X["weight"])] == [[71, 82, 9], [1.5, 2, 3]]
    with pytest.raises(bx.BigexError, match="line 4"):  # and the first genes are no labels
        convert(tmp_path, ",a,b\nActb,1,2\nXist,3,5\ngene,u,v\nLyz,4,9\n")


@pytest.mark.parametrize(
    ("stray", "message"),
    [("logFC=signed, FDR=p", "c.txt has no sample's.*Leave it out"), ("FPKM=low", "'FPKM'")],
)
def test_a_stray_file_is_no_sample(tmp_path, stray, message):
    layouts = {"a.txt": "count=count", "b.txt": "count=count", "c.txt": stray}
    files = write(tmp_path, {name: table(f"gene=id, {rest}")[0] for name, rest in layouts.items()})
    with pytest.raises(bx.BigexError, match=message):
        bx.convert(files, tmp_path / "x.zarr")
    assert bx.convert(files[:2], tmp_path / "x.zarr").shape == (2, N_GENES)
