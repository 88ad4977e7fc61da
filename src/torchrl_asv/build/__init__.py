"""Turns a version of TorchRL into a directory that the pinned stack can import."""
