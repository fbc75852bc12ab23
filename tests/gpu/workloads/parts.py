"""Records two parts of a loop with the Python package, and prints their figures and where CUPTI came from.

Usage: parts.py torch|jax TRACE
"""

import json
import os
import re
import sys
from collections.abc import Callable

import warpwise


def torch_steps() -> Callable[[int], None]:
    import torch

    matrix = torch.rand(4096, 4096, device="cuda")

    def run(count: int) -> None:
        for _ in range(count):
            (matrix @ matrix).sin_()

    return run


def jax_steps() -> Callable[[int], None]:
    import jax

    matrix = jax.numpy.ones((8192, 8192))
    step = jax.jit(lambda given: jax.numpy.sin(given @ given))

    def run(count: int) -> None:
        for _ in range(count):
            step(matrix).block_until_ready()

    return run


def main() -> None:
    warpwise.attach(sys.argv[2])
    run = torch_steps() if sys.argv[1] == "torch" else jax_steps()
    parts = []
    for count in (200, 400):
        run(3)
        with warpwise.profile() as part:
            run(count)
        parts.append(part.load())
    with open("/proc/self/maps") as maps:
        folders = {os.path.dirname(path) for path in re.findall(r"/\S*/lib(?:cupti|nvperf)\S*", maps.read())}
    print(json.dumps({"parts": parts, "folders": sorted(folders)}))


if __name__ == "__main__":
    main()
