"""A history is made of wheels, or comes from git. Both kinds answer the same questions."""

from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.wheel_history import WheelHistory

History = GitHistory | WheelHistory
