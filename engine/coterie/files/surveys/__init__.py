"""Surveys as their own tools write them: bookkeeping, tick boxes, visits and nominations."""
