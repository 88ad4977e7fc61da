"""Compiles the C++ extension of TorchRL or tensordict. Runs as a script inside the pinned stack."""

import sys
from pathlib import Path


def main(sources: Path, output: Path, name: str) -> None:
    from torch.utils import cpp_extension

    # The .cu files beside them only add the optional CUDA segment trees.
    files = sorted(sources.glob("*.cpp"))
    text = b"".join(map(Path.read_bytes, files))
    cpp_extension.load(
        name=name,
        # In some of tensordict's commits, one includes another.
        sources=[str(file) for file in files if f'#include "{file.name}"'.encode() not in text],
        # As in TorchRL's setup.py. torch chooses the language standard that its headers need.
        extra_cflags=["-O3"],
        extra_include_paths=[str(sources.parent.parent)],
        build_directory=str(output),
        with_cuda=False,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
