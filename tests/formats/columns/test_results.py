"""Tables of test results are refused, and each refusal's advice works."""

import ast
import re
import shlex

import pytest
from converting import convert, write
from headings import DESEQ, EDGER, LIMMA, N_GENES, each, table

import bigex as bx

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
    "EBSeq": "=id, PPEE=p, PPDE=p, PostFC=small, RealFC=small, C1Mean=real, C2Mean=real",
    "EBSeq's patterns": "=id, Pattern1=p, Pattern2=p, Pattern3=p, MAP=call, PPDE=p",
    "NOISeq": "=id, ctl_mean=real, trt_mean=real, M=signed, D=real, prob=p, ranking=signed",
    "NOISeqBIO": "=id, ctl_mean=real, trt_mean=real, theta=signed, prob=p, log2FC=signed",
    "DEXSeq": "groupID=id, featureID=text, exonBaseMean=real, dispersion=small, "
    "stat=small, pvalue=p, padj=p, ctl=log, trt=log, "
    "log2fold_trt_ctl=signed",
    "Ballgown": "id=id, feature=call, fc=small, pval=p, qval=p",
    "MAST": "primerid=id, Pr(>Chisq)=p, coef=signed, ci.hi=signed, ci.lo=signed, fdr=p",
    "SAM": "Gene ID=id, Score(d)=signed, Numerator(r)=signed, "
    "Denominator(s+s0)=small, Fold Change=small, q-value(%)=low",
    "GFOLD": "GeneSymbol=id, GFOLD(0.01)=signed, E-FDR=p, log2fdc=signed, "
    "1stRPKM=real, 2ndRPKM=real",
    "DEGseq": "GeneNames=id, value1=count, value2=count, log2(Fold_change)=signed, "
    "log2(Fold_change) normalized=signed, z-score=signed, p-value=p, "
    "q-value(Benjamini et al. 1995)=p",
    "presto": "feature=id, group=call, avgExpr=log, logFC=signed, statistic=real, "
    "auc=p, pval=p, padj=p, pct_in=low, pct_out=low",
    "scran": "=id, Top=few, p.value=p, FDR=p, summary.logFC=signed, logFC.2=signed, logFC.3=signed",
    "Seurat's ROC": "=id, myAUC=p, avg_diff=signed, power=p, avg_log2FC=signed, pct.1=p, pct.2=p",
    "Monocle": "gene_id=id, num_cells_expressed=few, term=call, estimate=signed, "
    "std_err=small, test_val=signed, p_value=p, normalized_effect=signed, "
    "q_value=p",
    "RankProd": "=id, gene.index=length, RP/Rsum=real, FC:(class1/class2)=small, pfp=p, P.value=p",
    "apeglm": "=id, baseMean=real, log2FoldChange=signed, lfcSE=small, svalue=p",
    "swish": "=id, log10mean=log, stat=signed, log2FC=signed, pvalue=p, locfdr=p, qvalue=p",
    "write.fit": "=id, A=log, Coef.u=signed, Coef.v=signed, t.u=signed, t.v=signed, "
    "p.value.u=p, p.value.v=p, F=small, F.p.value=p",
    "dream": "=id, logFC=signed, AveExpr=log, t=signed, P.Value=p, adj.P.Val=p, "
    "B=signed, z.std=signed",
    "edgeR QL": "=id, logFC=signed, unshrunk.logFC=signed, logCPM=log, F=small, PValue=p, FDR=p",
    "Partek": "Probeset ID=id, p-value(a vs. b)=p, Ratio(a vs. b)=small, "
    "Fold-Change(a vs. b)=signed, LSMean(a)=log, LSMean(b)=log, "
    "F(type)=small, SS(Error)=small",
    "TAC": "ID=id, a Avg (log2)=log, b Avg (log2)=log, Fold Change=signed, P-val=p, FDR P-val=p",
    "CLC": "Name=id, Max group mean=real, Log₂ fold change=signed, Fold "
    "change=signed, P-value=p, FDR p-value=p, Bonferroni=p",
    "GeneSpring": "Probe Set ID=id, p (Corr)=p, p=p, FC (abs)=small, Regulation=call, Log"
    " FC=signed",
    "Perseus": "Protein=id, -Log Student's T-test p-value a_b=small, Student's T-test "
    "Difference a_b=signed, Student's T-test Test statistic a_b=signed",
    "MSstats": "Protein=id, Label=call, log2FC=signed, SE=small, Tvalue=signed, "
    "DF=few, pvalue=p, adj.pvalue=p, MissingPercentage=p, "
    "ImputationPercentage=p",
    "scVI": "=id, proba_de=p, proba_not_de=p, bayes_factor=signed, scale1=low, "
    "scale2=low, lfc_mean=signed, lfc_std=small, raw_mean1=real, "
    "raw_mean2=real",
    "baySeq": "=id, Likelihood=p, ordering=call, FDR.DE=p, FWER.DE=p",
    "Cell Ranger": "Feature ID=id, "
    + each(
        "Cluster @ Mean Counts=real, Cluster @ Log2 fold change=signed, "
        "Cluster @ Adjusted p value=p",
        "1 2 3",
    ),
    "sleuth LRT": "target_id=id, pval=p, qval=p, test_stat=small, rss=small, "
    "degrees_free=few, mean_obs=log, var_obs=small, tech_var=small, "
    "sigma_sq=small",
    "ALDEx2": "=id, rab.all=log, rab.win.a=log, rab.win.b=log, diff.btw=signed, "
    "diff.win=small, effect=signed, overlap=p, we.ep=p, we.eBH=p, wi.ep=p, "
    "wi.eBH=p",
    "GSEA": "NAME=text, SIZE=few, ES=signed, NES=signed, NOM p-val=p, FDR q-val=p, "
    "FWER p-val=p, RANK AT MAX=length",
    "tensorQTL": "phenotype_id=id, variant_id=text, tss_distance=place, af=p, "
    "ma_samples=few, ma_count=few, pval_nominal=p, slope=signed, "
    "slope_se=small",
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
    RESULTS["limma's F test"]: "'u.v', 'u.w' are not like",
}


@pytest.mark.parametrize("n_genes", [20, N_GENES])
@pytest.mark.parametrize("name", RESULTS)
def test_results_are_refused(tmp_path, name, n_genes):
    lines = table(RESULTS[name])[0].splitlines(keepends=True)
    with pytest.raises(bx.BigexError, match="table of test results, with no samples"):
        convert(tmp_path, "".join(lines[: n_genes + 1]))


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
    ("stray", "message"),
    [("logFC=signed, FDR=p", "c.txt has no sample's.*Leave it out"), ("FPKM=low", "'FPKM'")],
)
def test_a_stray_file_is_no_sample(tmp_path, stray, message):
    layouts = {"a.txt": "count=count", "b.txt": "count=count", "c.txt": stray}
    files = write(tmp_path, {name: table(f"gene=id, {rest}")[0] for name, rest in layouts.items()})
    with pytest.raises(bx.BigexError, match=message):
        bx.convert(files, tmp_path / "x.zarr")
    assert bx.convert(files[:2], tmp_path / "x.zarr").shape == (2, N_GENES)
