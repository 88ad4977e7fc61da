"""The transforms that training scripts use most, each alone on an env that costs nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torchrl_asv_runtime.workload import Workload, expect, only

from .support import compat

STEPS, SEEN = 20, ["observation"]


class _Recipe(NamedTuple):
    options: dict[str, object]
    # Whether the last step of an episode of ten came out right. It observes 10, and pays 2.
    is_right: Callable[[Any], object]
    layout: str = "flat"
    arguments: tuple[object, ...] = ()


def _is(key: str, value: float) -> Callable[[Any], object]:
    return lambda last: (last[key].double() - value).abs().max() < 1e-2


def _has_shape(key: str, *shape: int) -> Callable[[Any], object]:
    return lambda last: last[key].shape == shape


def _lacks(key: str) -> Callable[[Any], object]:
    return lambda last: key not in set(last.keys())


def _is_standardized(last: Any) -> object:
    # Of the numbers from 0 to 10, it is 1.6 deviations above the mean. VecNormV2 starts lower.
    return 0.5 < last["observation"][0] < 2


_RECIPES = {
    "ObservationNorm": _Recipe({"loc": 1.0, "scale": 2.0, "in_keys": SEEN}, _is("observation", 21)),
    "VecNorm": _Recipe({"in_keys": SEEN}, _is_standardized),
    "VecNormV2": _Recipe({"in_keys": SEEN}, _is_standardized),
    "CatFrames": _Recipe(
        {"N": 4, "dim": -1, "in_keys": SEEN},
        lambda last: last["observation"][::8].tolist() == [7, 8, 9, 10],
    ),
    "CatTensors": _Recipe(
        {"in_keys": ["observation", "position"], "out_key": "joined"},
        _has_shape("joined", 11),
        "two keys",
    ),
    "DoubleToFloat": _Recipe({}, lambda last: last["position"].element_size() == 4, "double"),
    "RenameTransform": _Recipe({"in_keys": SEEN, "out_keys": ["state"]}, _is("state", 10)),
    "ClipTransform": _Recipe({"in_keys": SEEN, "low": 0, "high": 5}, _is("observation", 5)),
    "RewardClipping": _Recipe({"clamp_min": -1, "clamp_max": 1}, _is("reward", 1)),
    "RewardScaling": _Recipe({"loc": 0, "scale": 0.1}, _is("reward", 0.2)),
    "RewardSum": _Recipe({}, _is("episode_reward", 20)),
    "StepCounter": _Recipe({}, _is("step_count", 10)),
    "InitTracker": _Recipe({}, lambda last: not last["is_init"]),
    "ToTensorImage": _Recipe({}, _is("pixels", 10 / 255), "pixels"),
    "GrayScale": _Recipe({}, _has_shape("pixels", 1, 16, 16), "image"),
    "FlattenObservation": _Recipe(
        {"first_dim": -3, "last_dim": -1}, _has_shape("pixels", 3 * 16 * 16), "image"
    ),
    "PermuteTransform": _Recipe(
        {"dims": (-1, -3, -2), "in_keys": ["pixels"]}, _has_shape("pixels", 3, 16, 16), "pixels"
    ),
    "ExcludeTransform": _Recipe({}, _lacks("position"), "two keys", ("position",)),
    "SelectTransform": _Recipe({}, _lacks("position"), "two keys", ("observation",)),
    "UnsqueezeTransform": _Recipe(
        {"in_keys": SEEN}, _has_shape("observation", 8, 1), "flat", (-1,)
    ),
    "TimeMaxPool": _Recipe({"in_keys": SEEN, "T": 3}, _is("observation", 10)),
    "SignTransform": _Recipe({"in_keys": ["reward"]}, _is("reward", 1)),
    "TargetReturn": _Recipe({"target_return": 50}, _is("target_return", 30)),
    "TrajCounter": _Recipe({}, lambda last: last["traj_count"] >= 0),
}


class Alone(Workload):
    """Steps and resets under one transform. Choosing actions and moving on are left out."""

    version = "1"
    needs_extension = False
    params = [list(_RECIPES)]
    param_names = ["transform"]
    core = {"transform": ["ObservationNorm", "CatFrames"]}

    def setup(self, transform: str) -> None:
        from torchrl.envs import TransformedEnv
        from torchrl.envs.utils import step_mdp

        from .support.native import CountingEnv

        options, self.is_right, layout, arguments = _RECIPES[transform]
        kind = compat.find(f"envs:{transform}")
        env = TransformedEnv(CountingEnv(layout), kind(*arguments, **options))
        self.defer(env.close)
        self.step, self.reset = (self.sections.wrap("env", f) for f in (env.step, env.reset))
        self.action, self.step_mdp = env.action_spec.zero(), step_mdp

    @only("env")
    def time_step(self, transform: str) -> list[Any]:
        ends, state = [], None
        for _ in range(STEPS):
            frame = self.step((self.reset() if state is None else state).set("action", self.action))
            state = None if frame["next", "done"] else self.step_mdp(frame)
            ends += [frame["next"]] * (state is None)
        return ends

    def verify(self, ends: list[Any]) -> int:
        expect("episodes that came out right", [bool(self.is_right(e)) for e in ends], [True] * 2)
        return STEPS
