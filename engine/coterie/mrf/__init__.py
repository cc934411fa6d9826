"""The ways to solve a network. `solve` chooses among them for each component."""
