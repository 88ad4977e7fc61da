"""Where versions of TorchRL come from, and which tensordict each one runs with."""
