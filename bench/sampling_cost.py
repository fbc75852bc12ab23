"""Shows what sampling inside kernels adds to the time of a loop, beside Nsight Compute's sampling.

Usage: python3 -m bench.sampling_cost

The loops are those of tests/gpu/programs/hot_lines.cu, by their own clock, once the counters are done with
them. Sampling's cost is `run` against `run --no-counters`, which only traces. Times are medians of rounds in
which the ways take turns. ncu, which takes long, runs the last loop once.
"""

import statistics

from tests.gpu.harness import KEPT, WARPWISE, Command, example, execute, report_of

ROUNDS = 3
TRACE = str(KEPT / "sampling_cost.wwtrace")
RUN = (WARPWISE, "run", "-q", "-o", TRACE)
WAYS = ((), (*RUN, "--no-counters", "--"), (*RUN, "--"))
NCU = ("ncu", "--clock-control", "none", "--metrics", "group:smsp__pcsamp_warp_stall_reasons")


def loop_ms(command: Command) -> float:
    return float(execute(*command).stderr.split()[-2])


def main() -> None:
    print("| Kernel | Launched | Plain, ms | Traced | Sampled too | Sampling adds | Samples |")
    print("|---|---|" + "--:|" * 5)
    for kernel in "barrier", "doubles":
        for launched in "graph", "plain":
            program = example("hot_lines", kernel, launched)
            rounds = [[loop_ms(way + program) for way in WAYS] for _ in range(ROUNDS)]
            plain, traced, sampled = (statistics.median(column) for column in zip(*rounds))
            samples = report_of(TRACE)["kernels"][0]["samples"]
            print(
                f"| {kernel} | {launched} | {plain:.2f} | {traced / plain:.3f} | {sampled / plain:.3f}",
                f"| {sampled / traced - 1:.1%} | {samples} |",
                flush=True,
            )
    print(f"\nUnder ncu the last loop takes {loop_ms(NCU + program) / plain:.0f} times as long.")


if __name__ == "__main__":
    main()
