"""Turns a build spec into a folder that the stack can import, and installs that stack."""
