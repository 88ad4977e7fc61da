"""Moving to a git commit whose C++ extension is cached, beside a build that compiles it.

.venv/bin/python -m experiments.build_speed
"""

import os
import tempfile
import time

from experiments.planted import WORK, open_resolver, planted_history
from torchrl_asv.resolve.names import find_source


def main() -> None:
    repository = str(planted_history())
    with tempfile.TemporaryDirectory(dir=WORK) as cache:
        os.environ["TORCHRL_ASV_CACHE"] = cache
        timings = []
        for tag in ("base", "planted"):
            # A resolver each, so that the second gains nothing but what is on disk.
            resolver = open_resolver(repository)
            source = find_source(tag, resolver.history)
            start = time.perf_counter()
            resolver.builds.make(resolver.likeliest(source))
            prepared = time.perf_counter()
            resolver.resolve(source)
            timings.append((prepared - start, time.perf_counter() - start))
    for name, cold, warm in zip(("build", "build and first import"), *timings, strict=True):
        print(
            f"{name}: {cold:.1f} s compiling, {warm:.1f} s cached, {cold / warm:.0f} times faster"
        )


if __name__ == "__main__":
    main()
