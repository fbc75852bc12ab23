"""Reads a large torch.profiler trace, beside Python's json.load. It needs no GPU.

Usage: python3 -m bench.importing [--mib N] [--rounds N] [--warpwise FILE]

The trace is made here, in the layout of PyTorch 2: each launch has an operator, a call, a kernel and two flow
events, and with stacks also six Python frames. Times are CPU time. json.load needs about five times the
file's size in memory.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.reading import ROOT, measure

KERNEL = (
    "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<Functor{}<float> > >"
    "(int, float*)"
)
LAUNCHES_IN_STEP = 800
LAUNCH_US = 30


def event(category: str, name: str, thread: int, start_us: float, duration_us: float, arguments: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": 4711, "tid": {thread},\n'
        f'    "ts": {start_us:.3f}, "dur": {duration_us:.3f},\n'
        f'    "args": {{\n      {arguments}\n    }}\n  }},\n'
    )


def launch(number: int, with_stacks: bool) -> str:
    at, kind = 1e12 + number * LAUNCH_US + 0.125, number % LAUNCHES_IN_STEP % 97
    ids = f'"External id": {number}, "correlation": {number}'
    shape = (
        f'"registers per thread": 32, "shared memory": 0, "grid": [{64 + kind}, 1, 1], "block": [128, 1, 1]'
    )
    formula = '"blocks per SM": 1.068182, "warps per SM": 4.272727, "est. achieved occupancy %": 7'
    text = event(
        "cpu_op", f"aten::op{kind}", 4711, at + 7, 12.5, f'"External id": {number}, "Ev Idx": {number}'
    )
    text += event("cuda_runtime", "cudaLaunchKernel", 4711, at + 9, 5.25, f'{ids}, "cbid": 211')
    text += event(
        "kernel", KERNEL.format(kind), 7, at + 16, 9.5, f'{ids}, "device": 0, "stream": 7, {shape}, {formula}'
    )
    for phase in "sf":
        text += f'  {{\n    "ph": "{phase}", "id": {number}, "pid": 0, "tid": 7, "ts": {at + 9:.3f},\n'
        text += '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    for depth in range(6 if with_stacks else 0):
        name = f"model.py({kind}): forward" if depth == 0 else f"torch/nn/functional.py({depth}): op{kind}"
        text += event("python_function", name, 4711, at + depth, 28 - 2 * depth, f'"Python id": {number}')
    return text


def write_trace(path: Path, size: int, with_stacks: bool) -> None:
    with path.open("w") as file:
        written, number = file.write('{"schemaVersion": 1, "traceEvents": [\n'), 0
        while written < size:
            number += 1
            written += file.write(launch(number, with_stacks))
        file.write('{"ph": "M"}]}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warpwise", type=Path, default=ROOT / "build/bin/warpwise")
    arguments = parser.parse_args()
    load = "import json, sys; json.load(open(sys.argv[1]))"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        for with_stacks in (False, True):
            write_trace(path, arguments.mib << 20, with_stacks)
            ours, peer = measure(
                [[arguments.warpwise, "report", path], [sys.executable, "-c", load, path]], arguments.rounds
            )
            print(
                f"{'with' if with_stacks else 'without'} stacks: report {ours},",
                f"{path.stat().st_size / 1e6 / ours.seconds:.0f} MB/s, {ours.peak_mib:.0f} MiB;",
                f"json.load {peer}, {peer.peak_mib:.0f} MiB; {peer.seconds / ours.seconds:.1f} times as fast",
            )


if __name__ == "__main__":
    main()
