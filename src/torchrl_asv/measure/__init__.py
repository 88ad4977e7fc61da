"""Paired runs of two builds, and their statistics."""
