"""The entry point of `torchrl-asv`. It checks the system first, since the rest imports Linux's."""

import sys

from torchrl_asv.errors import unsupported


def main() -> None:
    if problem := unsupported():
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(2)
    from torchrl_asv import cli

    cli.main()


if __name__ == "__main__":
    main()
