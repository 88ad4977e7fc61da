"""Presents plain result objects. Starts nothing."""
