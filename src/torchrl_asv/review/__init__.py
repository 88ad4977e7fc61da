"""Chooses the cases for a change from the code that it touches."""
