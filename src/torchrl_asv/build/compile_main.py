"""Compiles the C++ extension of TorchRL or tensordict. Runs as a script inside the pinned stack."""

import sys
from pathlib import Path


def main(sources: Path, output: Path, name: str, with_cuda: bool) -> None:
    from torch.utils import cpp_extension

    files = sorted(sources.glob("*.cpp"))
    text = b"".join(map(Path.read_bytes, files))
    # They add the segment trees of prioritized replay on the device.
    kernels = sorted(sources.glob("*.cu")) if with_cuda else []
    # As in TorchRL's setup.py. torch chooses the language standard that its headers need.
    flags = ["-O3", *["-DWITH_CUDA"] * bool(kernels)]
    cpp_extension.load(
        name=name,
        # In some of tensordict's commits, one includes another.
        sources=[str(f) for f in (*files, *kernels) if f'#include "{f.name}"'.encode() not in text],
        extra_cflags=flags,
        extra_cuda_cflags=flags,
        extra_include_paths=[str(sources.parent.parent)],
        build_directory=str(output),
        with_cuda=bool(kernels),
    )


if __name__ == "__main__":
    import torch

    arguments = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    if sys.argv[4:] and torch.version.cuda:
        try:
            main(*arguments, with_cuda=True)
            sys.exit()
        except (RuntimeError, OSError) as error:
            # Such as a toolkit of another version than torch's. The CPU's trees must not suffer.
            print("It does not compile with CUDA:", type(error).__name__)
    main(*arguments, with_cuda=False)
