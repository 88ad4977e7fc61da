"""Errors that are shown as one message, without a traceback. Every layer raises them."""


class UserError(Exception):
    """The command can't go on. The message names the cause and the remedy."""


class DamagedError(UserError):
    """A stored file can't be read."""


class BuildError(Exception):
    """One version of TorchRL can't be built. Other versions may be fine."""
