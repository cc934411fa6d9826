"""Agents who learn from their games as the minds do, and play on what they have learned."""
