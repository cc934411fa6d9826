# Latent class regression with poLCA. Arguments: a CSV file, classes, starts.
# Items are the columns q..., numbered from 1, and covariates the columns x...
suppressMessages(library(poLCA))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
items <- paste(grep("^q", names(rows), value = TRUE), collapse = ",")
covariates <- paste(grep("^x", names(rows), value = TRUE), collapse = "+")
set.seed(0)
seconds <- system.time(fit <- poLCA(
  as.formula(sprintf("cbind(%s) ~ %s", items, covariates)), rows,
  nclass = as.integer(arguments[2]), nrep = as.integer(arguments[3]), verbose = FALSE
))[["elapsed"]]
cat(sprintf('{"seconds": %f, "log_likelihood": %f}\n', seconds, fit$llik))
