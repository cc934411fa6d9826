"""Networks as their own tools write them: edge lists, matrices and graph files."""
