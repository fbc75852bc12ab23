"""Compares the bottlenecks that `run` finds with those of `ncu --set full`, and prints a Markdown table.

Usage: python3 -m bench.bottlenecks [COMMAND...]

Each COMMAND is one quoted command line. With none, it takes the cases of examples/bottlenecks.cu, and also
times their fixes. ncu profiles the first launch of each configuration, and `report` reads its raw page by the
table in docs/advice.md. A kernel counts from a tenth of its program's GPU time, and "unknown" agrees with
nothing. A tool's cost is the wall time that it adds to the program.
"""

import shlex
import subprocess
import sys
import time
from dataclasses import dataclass

from bench.advice_gains import median_round_us
from tests.gpu.harness import KEPT, WARPWISE, Command, example, execute, ncu_raw_page, report_of, shape_of

COSTLY_SHARE = 0.1
NCU_OPTIONS = "--set full --filter-mode per-launch-config --kernel-id :::1".split()


@dataclass
class Totals:
    kernels: int = 0
    agreed: int = 0
    our_seconds: float = 0
    ncu_seconds: float = 0


def compare(name: str, command: Command, totals: Totals) -> list[tuple[str, str, str]]:
    """For each costly kernel: its name, our bottleneck and ncu's."""
    trace = str(KEPT / f"{name}.wwtrace")
    execute(*command)  # fills the caches of files and compiled code
    start = time.monotonic()
    execute(*command)
    plain_end = time.monotonic()
    execute(WARPWISE, "run", "-o", trace, "--", *command)
    our_end = time.monotonic()
    page = ncu_raw_page(name, command, *NCU_OPTIONS)
    totals.ncu_seconds += time.monotonic() - our_end - (plain_end - start)
    totals.our_seconds += our_end - plain_end - (plain_end - start)

    theirs = {shape_of(kernel): kernel["bottleneck"] for kernel in report_of(str(page))["kernels"]}
    report = report_of(trace)
    rows = []
    for kernel in report["kernels"]:
        if kernel["total_ns"] < COSTLY_SHARE * report["gpu_ns"]:
            continue
        ours, reference = kernel["bottleneck"], theirs.get(shape_of(kernel), "not profiled")
        totals.kernels += 1
        totals.agreed += ours is not None and ours == reference
        rows.append((kernel["name"], ours or "unknown", reference or "unknown"))
    return rows


def example_cases() -> list[str]:
    usage = subprocess.run(example("bottlenecks"), capture_output=True, text=True, check=False).stderr
    return usage.split("cases:")[1].split()


def print_row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|", flush=True)


def main() -> None:
    totals = Totals()
    if commands := sys.argv[1:]:
        print("| Program | Kernel | run | ncu |\n|---|---|---|---|")
        for number, command in enumerate(commands):
            for row in compare(f"bottlenecks.{number}", tuple(shlex.split(command)), totals):
                print_row(command, *row)
    else:
        print("| Case | run | ncu | Before, µs | After, µs |\n|---|---|---|--:|--:|")
        for case in example_cases():
            times = [f"{median_round_us('bottlenecks', case, when):.1f}" for when in ("before", "after")]
            before = example("bottlenecks", case, "before")
            for _, *verdicts in compare(case.replace("/", "."), before, totals):
                print_row(case, *verdicts, *times)
    print(
        f"\n{totals.agreed} of {totals.kernels} agree. run added {totals.our_seconds:.1f} s and ncu",
        f"{totals.ncu_seconds:.1f} s, a ratio of {totals.our_seconds / totals.ncu_seconds:.2f}.",
    )


if __name__ == "__main__":
    main()
