"""Compares the verdicts and hottest lines of `run` with those of `ncu --set full`, in a Markdown table.

Usage: python3 -m bench.bottlenecks [COMMAND...]

Each COMMAND is one quoted command line, of a program built with -lineinfo. With none, it takes the cases of
examples/bottlenecks.cu, and also times their fixes. A kernel counts from a tenth of its program's GPU time,
with its costliest configuration. ncu profiles only those, at the first launch of each configuration, and
`report` reads its raw page by the table in docs/advice.md. ncu's own verdict is coarser: by its rule for the
section "Speed of Light", a kernel is bound by compute, memory or latency. A tool's cost is the wall time that
it adds.

If WARPWISE_BRIEF_NCU is set, ncu collects only what that table and the lines need, which is much quicker.
"""

import csv
import os
import shlex
import statistics
import sys
import timeit
from dataclasses import dataclass, field
from pathlib import Path

from bench.advice_gains import median_round_us
from bench.ncu_lines import Line, line_shares
from tests.gpu.harness import (
    KEPT,
    WARPWISE,
    Command,
    Json,
    cases_of,
    example,
    execute,
    held_ns,
    ncu_raw_page,
    ncu_shape,
    report_of,
    shape_of,
)

COSTLY_SHARE = 0.1
BRIEF_SECTIONS = "SpeedOfLight ComputeWorkloadAnalysis Occupancy LaunchStats SourceCounters".split()
BRIEF_METRICS = "lts__t_sectors_srcunit_tex.sum"
BRIEF_METRICS += ",lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"
BRIEF = [*(f"--section={name}" for name in BRIEF_SECTIONS), "--metrics", BRIEF_METRICS, "--apply-rules", "no"]
NCU_OPTIONS = BRIEF if "WARPWISE_BRIEF_NCU" in os.environ else ["--set", "full"]
NCU_OPTIONS += "--filter-mode per-launch-config --kernel-name-base mangled".split()
NCU_LOADS = {"compute": "sm__throughput", "memory": "gpu__compute_memory_throughput"}
NCU_WORDS = (
    dict.fromkeys(("compute", "tensor"), "compute")
    | dict.fromkeys(("dram", "memory", "memory-access", "shared-memory", "atomics"), "memory")
    | dict.fromkeys(("latency", "barrier", "launch", "too-few-blocks"), "latency")
)


@dataclass
class Totals:
    kernels: int = 0
    agreed_with_rule: int = 0
    agreed: int = 0
    both_unknown: int = 0
    same_lines: int = 0
    close_shares: int = 0  # of those, within ten points
    our_seconds: float = 0
    ncu_seconds: float = 0
    judged_shares: list[float] = field(default_factory=list)  # of each program's GPU time
    held_shares: list[float] = field(default_factory=list)  # of each program's budget


def verdicts_by_ncus_rule(page: Path, kernel: Json) -> list[str]:
    """There are two where ncu calls compute and memory balanced. Its small grid counts as latency."""
    rows = csv.DictReader(line for line in page.read_text().splitlines() if line.startswith('"'))
    for row in list(rows)[1:]:  # the first row has the units
        if ncu_shape(row) == shape_of(kernel):
            loads = {
                name: float(row[f"{metric}.avg.pct_of_peak_sustained_elapsed"])
                for name, metric in NCU_LOADS.items()
            }
            most = max(loads.values())
            if most < 60:
                return ["latency"]
            return [name for name, load in loads.items() if load == most or (most < 80 and most - load < 10)]
    return []


def hottest(shares: dict[Line, float]) -> Line:
    return max(shares, key=lambda line: shares[line])


def hottest_text(shares: dict[Line, float]) -> str:
    if not shares:
        return "none"
    file, number = hottest(shares)
    return f"{file}:{number} {shares[file, number]:.0%}"


def compare_lines(kernel: Json, reference: dict[Line, float], totals: Totals) -> list[str]:
    """Our hottest line and ncu's."""
    shares = {
        (os.path.basename(line["file"]), line["line"]): line["share"] for line in kernel["source_lines"] or []
    }
    if shares and reference and (line := hottest(shares)) == hottest(reference):
        totals.same_lines += 1
        totals.close_shares += abs(shares[line] - reference[line]) <= 0.1
    return [hottest_text(shares), hottest_text(reference)]


def compare(name: str, command: Command, totals: Totals) -> list[list[str]]:
    """For each costly kernel: its name, our bottleneck and ncu's, and the hottest line of each."""
    trace = str(KEPT / f"{name}.wwtrace")
    # The first run finds the caches of files cold, which counts against warpwise.
    our_seconds = timeit.timeit(lambda: execute(WARPWISE, "run", "-o", trace, "--", *command), number=1)
    plain_seconds = timeit.timeit(lambda: execute(*command), number=1)
    report = report_of(trace)
    if not report["gpu_ns"]:
        return []
    judged_ns = sum(kernel["total_ns"] or 0 for kernel in report["kernels"] if kernel["bottleneck"])
    totals.judged_shares.append(judged_ns / report["gpu_ns"])
    totals.held_shares.append(held_ns(report["time"][0]) / (0.7e9 + 0.02 * report["runs"][0]["wall_ns"]))
    costly: dict[str, Json] = {}
    for kernel in report["kernels"]:
        if (kernel["total_ns"] or 0) >= COSTLY_SHARE * report["gpu_ns"]:
            costly.setdefault(kernel["mangled_name"], kernel)
    if not costly:
        return []
    only_costly = "::regex:^(" + "|".join(costly) + ")$:1"
    ncu_report = KEPT / f"{name}.ncu-rep"
    options = (*NCU_OPTIONS, "--kernel-id", only_costly, "--force-overwrite", "--export", str(ncu_report))
    ncu_seconds = timeit.timeit(lambda: ncu_raw_page(name, command, *options), number=1)
    totals.our_seconds += our_seconds - plain_seconds
    totals.ncu_seconds += ncu_seconds - plain_seconds

    page = KEPT / f"{name}.ncu.csv"
    theirs = {shape_of(k): k["bottleneck"] for k in report_of(str(page))["kernels"]}
    rows = []
    for mangled_name, kernel in costly.items():
        ours, reference = kernel["bottleneck"], theirs.get(shape_of(kernel), "not profiled")
        totals.kernels += 1
        by_rule = verdicts_by_ncus_rule(page, kernel)
        totals.agreed_with_rule += NCU_WORDS.get(ours) in by_rule
        totals.agreed += ours == reference
        totals.both_unknown += ours is None and reference is None
        lines = compare_lines(kernel, line_shares(ncu_report, command[0], mangled_name), totals)
        verdicts = [ours or "unknown", reference or "unknown", " or ".join(by_rule)]
        rows.append([kernel["short_name"], *verdicts, *lines])
    return rows


def print_row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|", flush=True)


def main() -> None:
    totals = Totals()
    if commands := sys.argv[1:]:
        print("| Program | Kernel | run | ncu | ncu's rule | run's line | ncu's line |\n" + "|---" * 7 + "|")
        for number, command in enumerate(commands):
            for row in compare(f"bottlenecks.{number}", tuple(shlex.split(command)), totals):
                print_row(command, *row)
    else:
        print("| Case | run | ncu | Before, µs | After, µs |\n|---|---|---|--:|--:|")
        for case in cases_of("bottlenecks"):
            times = [f"{median_round_us('bottlenecks', case, when):.1f}" for when in ("before", "after")]
            before = example("bottlenecks", case, "before")
            for row in compare(case.replace("/", "."), before, totals):
                print_row(case, *row[1:3], *times)
    print(
        f"\n{totals.agreed} of {totals.kernels} agree, {totals.both_unknown} of them as unknown.",
        f"{totals.agreed_with_rule} agree with ncu's own rule.",
        f"{totals.same_lines} have the same hottest line, {totals.close_shares} of them within ten points.",
        f"On average {statistics.mean(totals.judged_shares):.0%} of a program's GPU time has a verdict.",
        f"The longest hold was {max(totals.held_shares):.0%} of its budget.",
        f"run added {totals.our_seconds:.1f} s and ncu",
        f"{totals.ncu_seconds:.1f} s, a ratio of {totals.our_seconds / totals.ncu_seconds:.2f}.",
    )


if __name__ == "__main__":
    main()
