"""Runs two builds in turns, and turns their samples into verdicts."""
