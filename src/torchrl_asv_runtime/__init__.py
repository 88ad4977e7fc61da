"""Runs a suite's workloads inside the stack: sets them up, times them and counts their calls."""
