"""Training steps for bench/contestant.py. "graph" replays a ResNet-50 step of a smaller batch as a graph."""

import argparse
import contextlib
import os
import random
import sys
import time

import torch
from hook_switch import HookSwitch
from train import Step, as_graph, training_step


SPARE_BYTES = 10 << 30  # for the other processes on the GPU


def prepare(name: str) -> Step:
    step = (
        training_step("resnet50", False, False, 8) if name == "graph" else training_step(name, False, False)
    )
    for _ in range(3):
        step()
    torch.cuda.empty_cache()
    return as_graph(step) if name == "graph" else step


def time_steps(step: Step, count: int) -> list[int]:
    step_ns = []
    torch.cuda.profiler.start()
    for _ in range(count):
        start_ns = time.perf_counter_ns()
        step().item()
        step_ns.append(time.perf_counter_ns() - start_ns)
    torch.cuda.profiler.stop()
    return step_ns


def time_pairs(step: Step, count: int, hooks: HookSwitch) -> list[int]:
    """For each pair of steps, the time without the interposer and then the time with it."""
    step().item()
    step_ns = []
    for _ in range(count):
        pair = {}
        for on in random.sample((False, True), 2):
            hooks.turn(on)
            pair[on] = time_steps(step, 1)[0]
        step_ns += [pair[False], pair[True]]
    hooks.turn(True)
    return step_ns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=["resnet50", "transformer", "graph"])
    parser.add_argument("--torch-profiler", action="store_true", help="with stacks")
    parser.add_argument("--memory-history", action="store_true", help="with Python's stacks")
    parser.add_argument("--pairs", action="store_true", help="time pairs of steps, under run --light")
    parser.add_argument("--steps", type=int, default=3)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    if arguments.memory_history:
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=100_000)
    profile = torch.profiler.profile(with_stack=True)
    with profile if arguments.torch_profiler else contextlib.nullcontext():
        steps = {name: prepare(name) for name in arguments.workloads}
        hooks = HookSwitch() if arguments.pairs else None
        print(os.getpid(), flush=True)
        for line in sys.stdin:
            step, count = steps[line.strip()], arguments.steps
            step_ns = time_pairs(step, count, hooks) if hooks else time_steps(step, count)
            if torch.cuda.mem_get_info()[0] < SPARE_BYTES:
                torch.cuda.empty_cache()
            print(*step_ns, flush=True)
        if arguments.torch_profiler:
            os._exit(0)  # nobody reads its trace, which takes long to make


if __name__ == "__main__":
    main()
