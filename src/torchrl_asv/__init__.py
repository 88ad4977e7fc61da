"""Tooling that lets asv build, measure and compare any version of TorchRL."""
