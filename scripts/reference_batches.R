#!/usr/bin/env Rscript
# Writes tests/reference/batches_*: a small simulated cohort, and what sva and limma make of it.
# Run it from the project's root. Matrices have genes in rows, and numbers are written in full.
suppressPackageStartupMessages({
  library(limma)
  library(sva)
})
set.seed(15)
folder <- file.path("tests", "reference")

save <- function(name, values) {
  lines <- apply(values, 1, function(row) paste(sub("NA", "nan", sprintf("%.15g", row)), collapse = "\t"))
  writeLines(lines, file.path(folder, paste0("batches_", name, ".tsv")))
}

samples <- data.frame(
  site = rep(c("a", "b", "c"), c(7, 5, 6)),
  lane = rep(c("x", "y", "z", "y"), length.out = 18),
  status = rep(c("case", "control", "control"), 6),
  age = round(runif(18, 20, 80), 1)
)
samples$lone <- replace(samples$site, 18, "d")
write.table(samples, file.path(folder, "batches_samples.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)

genes <- 24
site <- as.integer(factor(samples$site))
noise <- matrix(rnorm(genes * 18), genes) * matrix(rlnorm(genes * 3, 0, 0.4), genes)[, site]
shifts <- matrix(rnorm(genes * 3, 0.3), genes)[, site]
biology <- outer(rnorm(genes), samples$status == "case") + outer(rnorm(genes, 0, 0.02), samples$age)
whole <- round(rnorm(genes, 8, 2) + shifts + biology + noise, 3)
gaps <- whole
gaps[cbind(sample(genes, 14), sample(17, 14, replace = TRUE))] <- NA
gaps[3, c(1, 4, 9, 15)] <- NA
flat <- whole
flat[2, ] <- 5
flat[7, site == 2] <- 0
for (name in c("whole", "gaps", "flat")) save(name, get(name))

kept <- model.matrix(~ status + age, samples)
combat <- function(name, values, batch = samples$site, ...) {
  invisible(capture.output(result <- suppressMessages(ComBat(values, batch, ...))))
  save(paste0("combat_", name), result)
}
combat("plain", whole)
combat("keep", whole, mod = kept)
combat("reference", whole, ref.batch = "b")
combat("reference_keep", whole, mod = kept, ref.batch = "b")
combat("lone", whole, samples$lone)
combat("lone_keep", whole, samples$lone, mod = kept)
combat("gaps", gaps)
combat("gaps_keep", gaps, mod = kept)
combat("gaps_reference", gaps, mod = kept, ref.batch = "c")
combat("flat", flat)
combat("flat_keep", flat, mod = kept)

# This limma does not centre covariates itself.
age <- samples$age - mean(samples$age)
status <- model.matrix(~status, samples)
for (name in c("whole", "gaps")) {
  values <- get(name)
  save(paste0("limma_site_", name), removeBatchEffect(values, samples$site))
  save(paste0("limma_age_", name), removeBatchEffect(values, covariates = age, design = status))
  save(paste0("limma_all_", name), removeBatchEffect(values, samples$site, samples$lane, age, status))
}
