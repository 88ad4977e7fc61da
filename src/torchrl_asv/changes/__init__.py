"""Decides where a stored series changed, and what became of each change."""
