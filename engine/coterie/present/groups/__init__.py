"""A run of groups, in words."""

from coterie.present.groups.notices import sentence
from coterie.present.groups.sections import explain, show, summary

__all__ = ["explain", "sentence", "show", "summary"]
