"""Compiles TorchRL's C++ extension. Runs as a script inside the pinned stack."""

import sys
from pathlib import Path

from torch.utils import cpp_extension


def main(sources: Path, output: Path) -> None:
    cpp_extension.load(
        name="_torchrl",
        # The .cu files beside them only add the optional CUDA segment trees.
        sources=sorted(map(str, sources.glob("*.cpp"))),
        # As in TorchRL's setup.py. torch chooses the language standard that its headers need.
        extra_cflags=["-O3"],
        extra_include_paths=[str(sources.parent.parent)],
        build_directory=str(output),
        with_cuda=False,
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
