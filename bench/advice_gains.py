"""Follows each rule's advice on its example, and prints the time before and after as a Markdown table.

Usage: python3 -m bench.advice_gains
"""

import statistics

from tests.gpu.harness import example, execute, record, workload

CODES = """partial-warp small-block odd-warps large-block barrier-block small-grid tail-wave register-limit
    shared-limit local-memory imbalance tiny-launches""".split()


def median_round_us(program: str, case: str, when: str) -> float:
    command = example(program, case, when)
    return statistics.median(float(execute(*command).stdout.split()[0]) for _ in range(3))


def print_layout_row() -> None:
    """The example is ResNet-50, and the time is the GPU's for one step."""
    before, after = (
        record(
            f"advice.layout{len(option)}", workload("train", *option), "--capture-range", "--no-counters"
        ).report
        for option in ((), ("--channels-last",))
    )
    findings = [found for kernel in before["kernels"] for found in kernel["findings"]]
    bound = sum(found["max_saving_of_run"] for found in findings if found["code"] == "layout-conversion")
    times = " | ".join(f"{report['gpu_ns'] / 3e3:.0f}" for report in (before, after))
    saved = 1 - after["gpu_ns"] / before["gpu_ns"]
    print(f"| layout-conversion | channels_last | {times} | {saved:.0%} | {bound:.0%} |")


def main() -> None:
    print("| Code | Advice | Before, µs | After, µs | Saved | Bound |\n|---|---|--:|--:|--:|--:|")
    for code in CODES:
        kernel = record(f"advice.{code}", example("advice", code, "before")).report["kernels"][0]
        finding = next((found for found in kernel["findings"] if found["code"] == code), None)
        before, after = (median_round_us("advice", code, when) for when in ("before", "after"))
        advice = finding["message"].split(". ")[1] if finding else "none was given"
        bound = f"{finding['max_saving']:.0%}" if finding and finding["max_saving"] else ""
        print(
            f"| {code} | {advice} | {before:.1f} | {after:.1f} | {1 - after / before:.0%} | {bound} |",
            flush=True,
        )

    print_layout_row()


if __name__ == "__main__":
    main()
