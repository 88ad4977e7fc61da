"""From what a user types to build specs. Only this decides which tensordict a torchrl gets."""
