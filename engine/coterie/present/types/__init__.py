"""A run of types, in words."""

from coterie.present.types.beliefs import show
from coterie.present.types.explanation import contributions, explain
from coterie.present.types.notices import sentence
from coterie.present.types.overview import summary

__all__ = ["contributions", "explain", "sentence", "show", "summary"]
