"""The only code that touches asv's internals."""
