"""Groups: who belongs together, how many groups there are, and what each person would like."""
