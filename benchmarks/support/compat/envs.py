"""How the envs and the collectors differ between versions."""

import importlib.metadata
import importlib.util
import inspect
from typing import Any

from packaging.version import Version

from torchrl_asv_runtime.skips import Skip

from . import early
from .names import find


def skip_if_known_defect(error: BaseException) -> None:
    """Raises Skip for the errors of old versions that no shim can fix."""
    if isinstance(error, ModuleNotFoundError) and error.name == "tensordict":
        raise Skip(
            "it is written for the tensordict package, which this TorchRL predates"
        ) from error
    if "where() got an unexpected keyword argument 'pad'" in str(error):
        from tensordict import TensorDict

        if "pad" not in inspect.signature(TensorDict.where).parameters:
            raise Skip(
                "resetting part of a batch needs tensordict 0.2.1, which came out a day after this "
                "TorchRL (set TENSORDICT_VERSION=0.2.1 to run it)"
            ) from error


def require_shared_buffers() -> None:
    if "shared" not in inspect.signature(find("ReplayBuffer").__init__).parameters:
        raise Skip("this TorchRL's collectors can't write into a shared replay buffer")


def require_done_keys() -> None:
    if not hasattr(find("envs:EnvBase"), "done_keys"):
        raise Skip("its env has several done keys, and this TorchRL's envs have one")


def gymnasium_backend() -> Any:
    """Returns the context in which envs use Gymnasium, or skips where that can't be."""
    if importlib.util.find_spec("gymnasium") is None:
        raise Skip("this Python has no gymnasium")
    version = Version(importlib.metadata.version("gymnasium"))
    # Support for 1.x came with the first mention of 1.1, which has the resets that TorchRL needs.
    source = (
        inspect.getsource(importlib.import_module("torchrl.envs.libs.gym")) if version.major else ""
    )
    if version.major and (version < Version("1.1") or '"gymnasium", "1.1' not in source):
        raise Skip(f"this TorchRL does not accept gymnasium {version}")
    return find("set_gym_backend")("gymnasium")


def gym_env(name: str, **options: object) -> Any:
    library = importlib.import_module("torchrl.envs.libs.gym")
    if not hasattr(library, "set_gym_backend"):
        return early.legacy_gym_env(library, name, **options)
    # Legacy gym is installed too, for EnvPool.
    with gymnasium_backend():
        return find("GymEnv")(name, **options)


def options_for(kind: Any, **options: object) -> dict[str, object]:
    """Returns today's options of a collector or a batched env, as this version takes them."""
    known = _options_of(kind)
    if "num_threads" not in known:
        # Its workers keep to the thread count of the environment, which is 1.
        options.pop("num_threads", None)
    if "devices" in known and "device" not in known:
        options["devices"] = options.pop("device")
    # Batches were once split into padded trajectories by default.
    return {"split_trajs": False, **options} if "split_trajs" in known else options


def require_option(kind: Any, option: str) -> None:
    if option not in _options_of(kind):
        raise Skip(f"this TorchRL's {kind.__name__} has no option {option}")


def _options_of(kind: Any) -> set[str]:
    known: set[str] = set()
    for base in kind.__mro__:
        parameters = inspect.signature(base.__init__).parameters
        known.update(parameters)
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            break
    return known


def multithreaded_env(workers: int, name: str, **options: object) -> Any:
    pool = find("MultiThreadedEnv")
    if _cannot_roll_across_resets(pool):
        stock_reset = pool._transform_reset_output
        pool._transform_reset_output = lambda *args: stock_reset(*args).exclude("reward")
    return pool(workers, name, **options)


def _cannot_roll_across_resets(pool: Any) -> bool:
    """Probes for the fault of 0.4 to 0.6: a partial reset returns a reward, so stacking fails."""
    import torch

    env = pool(2, "CartPole-v1")
    try:
        # Stored counts follow from the random actions, of which this uses some up before 0.8.
        with torch.random.fork_rng([], enabled=not _older_than("0.8")):
            env.rollout(100, break_when_any_done=False)
    except RuntimeError as error:
        return "exclusive" in str(error)
    finally:
        env.close()
    return False


def _older_than(version: str) -> bool:
    try:
        return Version(importlib.metadata.version("torchrl")) < Version(version)
    except importlib.metadata.PackageNotFoundError:
        # A nightly, which goes by another name.
        return False
