"""The rows that groups read."""

from coterie.core.reads import Reads

READS = Reads(["features", "choices", "ties"], extra_columns=["features", "choices"])
"""With the waves of features, and the attributes of choices."""
