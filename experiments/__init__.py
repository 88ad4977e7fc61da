"""Measurements of torchrl-asv itself. They take long and need a quiet machine, so CI skips them."""
