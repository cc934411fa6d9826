"""Coterie beside its peers. Run each as `python -m benchmarks.<name>`."""
