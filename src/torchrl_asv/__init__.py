"""Tooling that lets asv build, measure and compare any version of TorchRL."""

from torchrl_asv.released import forwarding

forwarding.install()
