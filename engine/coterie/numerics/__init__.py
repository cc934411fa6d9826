"""Arrays, scores and compiled code, with no knowledge of any model."""
