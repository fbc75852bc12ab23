"""Records two parts of a loop with the Python package, and prints their figures and where CUPTI came from.

Usage: parts.py torch|graph|jax TRACE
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


def graph_steps() -> Callable[[int], None]:
    import torch

    matrix = torch.rand(4096, 4096, device="cuda")
    (matrix @ matrix).sin_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        (matrix @ matrix).sin_()

    def run(count: int) -> None:
        for _ in range(count):
            graph.replay()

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
    run = {"torch": torch_steps, "graph": graph_steps, "jax": jax_steps}[sys.argv[1]]()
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
