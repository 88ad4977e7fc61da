"""tensordict itself, which is under every step, batch and loss of TorchRL."""

from typing import Any

from torchrl_asv_runtime.workload import Workload, expect, per

OPERATIONS = [
    *("build", "get", "set", "index", "stack", "select", "update", "clone", "to", "lock"),
    *("module", "to_module", "tensorclass"),
]
CALLS = 50


class Operation(Workload):
    """One operation on a batch of 256 frames, with six entries on two levels."""

    version = "1"
    needs_extension = False
    params = [OPERATIONS]
    param_names = ["operation"]
    core = {"operation": ["build", "index", "stack"]}

    def setup(self, operation: str) -> None:
        from .support.operations import make_operation

        self.call, self.is_right = make_operation(operation)

    @per("operation")
    def time_call(self, operation: str) -> Any:
        for _ in range(CALLS):
            result = self.call()
        return result

    def verify(self, result: Any) -> int:
        expect("the result is right", bool(self.is_right(result)), True)
        return CALLS
