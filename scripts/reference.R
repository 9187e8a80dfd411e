#!/usr/bin/env Rscript
# Writes tests/reference/: small simulated inputs, and what R's packages make of them.
# Run it from the project's root. Matrices have genes in rows, and numbers are written in full.
suppressPackageStartupMessages({
  library(limma)
  library(edgeR)
  library(DESeq2)
  library(qvalue)
})
set.seed(1)
folder <- file.path("tests", "reference")

save <- function(name, values) {
  values <- as.matrix(values)
  text <- matrix(sprintf("%.17g", values), nrow(values))
  text[is.na(values)] <- "nan"
  write.table(text, file.path(folder, paste0(name, ".tsv")),
    sep = "\t", quote = FALSE, row.names = FALSE, col.names = FALSE
  )
}

draw_counts <- function(genes, samples, level) {
  means <- outer(rlnorm(genes, level, 1.5), rlnorm(samples, 0, 0.5))
  matrix(rnbinom(genes * samples, mu = means, size = 3), genes)
}

# Quantile normalization
smooth <- matrix(round(rnorm(60 * 5, 0, 3) * 1024) / 1024, 60)
tied <- draw_counts(60, 5, 0.5)
gaps <- tied / 4
gaps[sample(length(gaps), 45)] <- NA
for (name in c("smooth", "tied", "gaps")) {
  save(paste0("quantiles_", name), get(name))
  save(paste0("quantiles_", name, "_limma"), normalizeQuantiles(get(name)))
}

# Counts. Shallow ones tie at TMM's trims, and sparse ones have upper quartiles of zero.
deep <- draw_counts(300, 6, 4)
deep[1:30, 1:2] <- deep[1:30, 1:2] * 8
shallow <- rbind(draw_counts(300, 16, 0), matrix(0, 150, 16))
sparse <- draw_counts(400, 6, -3)
for (name in c("deep", "shallow", "sparse")) {
  counts <- get(name)
  save(paste0("counts_", name), counts)
  save(paste0("counts_", name, "_edger"), calcNormFactors(counts))
  if (name != "sparse") {
    save(paste0("counts_", name, "_deseq2"), estimateSizeFactorsForMatrix(counts))
  }
}

# False discovery rates. Each result has the columns p, Benjamini-Hochberg, q and pi0.
mixed <- c(runif(140), rbeta(60, 0.3, 8), NA, NA)
null <- runif(150)
rounded <- round(c(runif(100), rbeta(100, 0.5, 3)), 2)
for (name in c("mixed", "null", "rounded")) {
  p <- get(name)
  fit <- qvalue(p, lfdr.out = FALSE)
  save(paste0("p_", name, "_qvalue"), cbind(p, p.adjust(p, "BH"), fit$qvalues, fit$pi0))
}

packages <- c("limma", "edgeR", "DESeq2", "qvalue")
versions <- vapply(packages, function(name) format(packageVersion(name)), "")
writeLines(c(R.version.string, paste(packages, versions)), file.path(folder, "versions.txt"))
