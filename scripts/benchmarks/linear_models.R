# limma's side of linear_models.py. Writes its seconds, its peak memory and each gene's t.
suppressPackageStartupMessages(library(edgeR))
given <- commandArgs(TRUE)
read <- function(name) {
  file <- file.path(given[1], name)
  matrix(readBin(file, "double", file.size(file) / 8), ncol = as.integer(given[2]))
}
y <- read("values")
design <- t(read("design"))
is_voom <- given[3] == "voom"
# TMM is timed for bigex, but not here.
if (is_voom) sizes <- colSums(y) * calcNormFactors(y)

seconds <- system.time({
  if (is_voom) y <- voom(y, design, sizes, span = min(1, 0.3 + 0.7 * (50 / nrow(y))^(1 / 3)))
  fit <- eBayes(lmFit(y, design), trend = !is_voom)
})[["elapsed"]]
status <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
peak <- 1024 * as.numeric(gsub("\\D", "", status))
writeBin(c(seconds, peak, unname(fit$t[, 2])), file.path(given[1], "result"))
