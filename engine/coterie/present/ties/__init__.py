"""A run of ties, in words."""

from coterie.present.ties.notices import sentence
from coterie.present.ties.sections import explain, explained, show, summary

__all__ = ["explain", "explained", "sentence", "show", "summary"]
