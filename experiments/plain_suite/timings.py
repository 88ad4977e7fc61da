"""Each env and collector timing as a plain `time_` class, which stock asv runs in its own way."""

from typing import Any

from benchmarks import collectors, envs
from torchrl_asv_runtime.case import Case
from torchrl_asv_runtime.workload import Workload


def _plain(workload: type[Workload], method: str) -> type:
    class Plain:
        params, param_names = workload.params, workload.param_names
        # Ten samples, over asv's two rounds. By default it would settle for two.
        repeat = 5
        timeout = 3600

        def setup(self, *params: object) -> None:
            self.case = Case(workload(), method, params)
            self.case.open()

        def time_burst(self, *params: object) -> Any:
            return self.case.sample()

        def teardown(self, *params: object) -> None:
            self.case.close()

    Plain.__name__ = f"{workload.asv_name()}.{method}".replace(".", "_")
    return Plain


for _module in (envs, collectors):
    for _name, _class in vars(_module).items():
        if getattr(_class, "__module__", "") == _module.__name__ and hasattr(_class, "version"):
            for _method in (name for name in vars(_class) if name.startswith("time_")):
                _made = _plain(_class, _method)
                globals()[_made.__name__] = _made
