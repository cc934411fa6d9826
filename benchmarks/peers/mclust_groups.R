# mclust_groups.R FOLDER: fit FOLDER/fitted.csv by default, and score FOLDER/held_out.csv.
# mclust_groups.R FOLDER data: write the public data sets there, with the truth first.
suppressMessages(library(mclust))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], paste0(name, ".csv"))

if (length(arguments) > 1) {
  crabs <- cbind(truth = paste(MASS::crabs$sp, MASS::crabs$sex), MASS::crabs[4:8])
  sets <- list(banknote = banknote, crabs = crabs, diabetes = diabetes, thyroid = thyroid)
  for (name in names(sets)) write.csv(sets[[name]], path(name), row.names = FALSE)
  cat("null\n")
} else {
  set.seed(0)
  fitted <- read.csv(path("fitted"))
  seconds <- system.time(model <- Mclust(fitted, verbose = FALSE))[["elapsed"]]
  density <- dens(read.csv(path("held_out")), model$modelName, model$parameters, logarithm = TRUE)
  groups <- paste(model$classification, collapse = ",")
  cat(sprintf('{"seconds": %f, "log_loss": %f, "groups": [%s]}\n', seconds, -mean(density), groups))
}
