"""The entry point of `torchrl-asv`. It checks the system first, since the rest imports Linux's."""

import gc
import sys

from torchrl_asv.errors import unsupported


def main() -> None:
    # Imports and syntax trees make millions of objects, and hardly any garbage.
    gc.set_threshold(100_000)
    if problem := unsupported():
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(2)
    from torchrl_asv import cli

    cli.main()


if __name__ == "__main__":
    main()
