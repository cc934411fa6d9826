"""Agents who learn from their games as the minds do, and play on what they have learned."""

from coterie.models.cooperation.simulation.outcome import Simulation

__all__ = ["Simulation"]
