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

# Linear models. Each donor gives a sample of each class, and sex only repeats the donor.
set.seed(2)
class <- factor(rep(1:3, 8))
donor <- factor(rep(1:8, each = 3))
sex <- factor(as.integer(donor) %% 2)
quality <- round(rnorm(24, 7), 1)
save("design", cbind(class, donor, sex, quality))
counts <- draw_counts(150, 24, 3.5)
counts[1:20, class == 1] <- counts[1:20, class == 1] * 3
counts[150, ] <- 0
logs <- round(log2(counts[1:80, ] + 1) + rnorm(80 * 24, 0, rlnorm(80, -1, 0.7)), 2)
gaps <- logs
gaps[sample(length(gaps), 250)] <- NA
gaps[1, class == 1] <- NA
gaps[2, ] <- c(1:4, rep(NA, 20))
even <- round(matrix(rnorm(40 * 24), 40) + 1:40, 2)
even <- round(rowMeans(even) + (even - rowMeans(even)) / apply(even, 1, sd), 2)
for (name in c("counts", "logs", "gaps", "even")) save(paste0("linear_", name), get(name))

# The columns are the fold change, t, p and the interval of the first contrast, then F and its p
# for all of them. limma's own F is exact only without weights or gaps, so F is from two fits.
moderated <- function(y, design, contrasts, trend) {
  tested <- seq_len(ncol(contrasts))
  design <- contrastAsCoef(design, contrasts)$design
  fit <- suppressWarnings(eBayes(lmFit(y, design), trend = trend))
  top <- topTable(fit, 1, Inf, sort.by = "none", confint = TRUE)
  squares <- function(fit) ifelse(fit$df.residual > 0, fit$sigma^2 * fit$df.residual, 0)
  null <- suppressWarnings(lmFit(y, design[, -tested, drop = FALSE]))
  f <- (squares(null) - squares(fit)) / length(tested) / fit$s2.post
  if (is.matrix(y) && !anyNA(y) && is.fullrank(design)) stopifnot(all.equal(f, fit[, tested]$F))
  p <- pf(f, length(tested), fit$df.residual + fit$df.prior, lower.tail = FALSE)
  cbind(as.matrix(top[c("logFC", "t", "P.Value", "CI.L", "CI.R")]), f, p)
}
weighted <- function(counts, design) {
  span <- min(1, 0.3 + 0.7 * (50 / nrow(counts))^(1 / 3))
  voom(calcNormFactors(DGEList(counts)), design, span = span)
}
between <- function(design) rbind(cbind(c(1, -1, 0), c(0, 1, -1)), matrix(0, ncol(design) - 3, 2))

paired <- model.matrix(~ 0 + class + quality + donor + sex)
plain <- model.matrix(~ 0 + class + quality)
kept <- filterByExpr(counts, group = class)
save("linear_counts_kept", cbind(kept, suppressWarnings(filterByExpr(counts))) + 0)
save("linear_counts_logged", cpm(calcNormFactors(DGEList(counts[1:30, ])), log = TRUE))
for (name in c("paired", "plain")) {
  design <- get(name)
  result <- function(input, y, trend) {
    save(paste("linear", input, name, sep = "_"), moderated(y, design, between(design), trend))
  }
  result("logs", logs, TRUE)
  result("gaps", gaps, TRUE)
  result("counts", weighted(counts[kept, ], design), FALSE)
}
save("linear_even_plain", moderated(even, plain, between(plain), TRUE))
save("linear_counts_all", moderated(weighted(counts, plain), plain, between(plain), FALSE))
slope <- model.matrix(~ quality + donor)
save("linear_logs_slope", moderated(logs, slope, cbind(as.numeric(1:9 == 2)), TRUE))
# The trend's basis grows with the number of genes. Each row has a number, and the first gene's t.
first_t <- function(n) moderated(logs[1:n, , drop = FALSE], plain, between(plain), TRUE)[1, "t"]
save("linear_logs_few", cbind(1:32, sapply(1:32, first_t)))

x <- sort(c(rep(0, 15), round(rlnorm(135), 2)))
y <- round(sin(x) + rt(150, 2) / 4, 3)
save("lowess", cbind(x, y, sapply(c(0.01, 0.05, 0.3, 1), function(span) lowess(x, y, span)$y)))

packages <- c("limma", "edgeR", "DESeq2", "qvalue")
versions <- vapply(packages, function(name) format(packageVersion(name)), "")
writeLines(c(R.version.string, paste(packages, versions)), file.path(folder, "versions.txt"))
