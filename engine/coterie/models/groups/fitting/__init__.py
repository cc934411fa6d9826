"""Point estimates of the groups: by EM, and by a variational method for large studies."""
