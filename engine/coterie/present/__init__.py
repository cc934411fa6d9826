"""Sentences, terminal output and HTML, made from the data that models give."""
