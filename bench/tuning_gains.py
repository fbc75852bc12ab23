"""Tunes the shapes of each program of examples/tuning, and then measures its plan in fresh runs.

Usage: python3 -m bench.tuning_gains [NAME...]
"""

import re
import statistics
import sys

from tests.gpu.harness import HERE, example, record
from tests.gpu.tuner import tune

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def main() -> None:
    names = sys.argv[1:] or sorted(
        path.stem for path in (HERE.parent.parent / "examples/tuning").glob("*.cu")
    )
    speedups, trial_seconds = [], []
    for name in names:
        command = example(name)
        tuning = tune(name, command, "--no-recompile")
        before = record(f"{name}.before", command, "--no-counters")
        after = record(f"{name}.after", command, "--no-counters", "--plan", tuning.path)
        if set(tuning.outputs.splitlines()) != {before.output.strip()} or after.output != before.output:
            raise SystemExit(f"{name}: the output has changed")

        speedups.append(before.report["gpu_ns"] / after.report["gpu_ns"])
        (amount, unit, searches), *_ = re.findall(r"trials took ([\d.]+) (\w+), on (\d+)", tuning.messages)
        trial_seconds.append(float(amount) * SECONDS[unit] / max(int(searches), 1))
        changes = {f"{rule['block']} to {rule['new_block']}" for rule in tuning.plan.get("rule", [])}
        print(
            f"{name:18}{speedups[-1]:5.2f}x {trial_seconds[-1]:6.3f} s  {'; '.join(sorted(changes))}",
            flush=True,
        )
    print(f"geometric mean {statistics.geometric_mean(speedups):.2f}x, least {min(speedups):.3f}x")
    print(f"median search {statistics.median(trial_seconds):.3f} s")


if __name__ == "__main__":
    main()
