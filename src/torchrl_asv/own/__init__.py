"""A user's own script or pytest-benchmark tests, as cases."""
