"""From the rows of a dataset to the arrays that a model takes."""
