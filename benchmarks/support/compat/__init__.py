"""The differences between versions of TorchRL that the suite has to know about, by topic."""

from .envs import (
    gym_env,
    gymnasium_backend,
    multithreaded_env,
    options_for,
    require_done_keys,
    require_option,
    require_shared_buffers,
    skip_if_known_defect,
)
from .learning import (
    BACKEND,
    compiled,
    exploring,
    for_sequences,
    log_probability,
    loss_on,
    name_of_ends,
    random_actions,
    require_checkpoints,
    sequence_mode,
    state_primer,
    tensordict_module,
    weights_for,
)
from .names import find
from .shims import apply_shims, missing_extension, require_extension

__all__ = [
    "BACKEND",
    "apply_shims",
    "compiled",
    "exploring",
    "find",
    "for_sequences",
    "gym_env",
    "gymnasium_backend",
    "log_probability",
    "loss_on",
    "missing_extension",
    "multithreaded_env",
    "name_of_ends",
    "options_for",
    "random_actions",
    "require_checkpoints",
    "require_done_keys",
    "require_extension",
    "require_option",
    "require_shared_buffers",
    "sequence_mode",
    "skip_if_known_defect",
    "state_primer",
    "tensordict_module",
    "weights_for",
]
