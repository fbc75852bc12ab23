"""What warpwise adds to a program, beside its peers.

Usage: python3 -m bench.overhead [PART...]
The parts are steps, memory, graphs, light, hooks, launches, start, counters and size.

A shared host's speed drifts by more than some of these add. So processes come in sets, one of each way, that
take short turns in random order on the same cores, and a turn is compared with the plain program's beside it.
A figure is the median of the sets, and its spread is that median's standard error.

If WARPWISE_OTHER_BUILD names another build folder, its `run` takes part in `steps` too.
"""

import glob
import itertools
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import time

from bench.contestant import Contestant, dismiss
from tests.gpu.harness import (
    BUILD,
    KEPT,
    LIBRARY,
    SCRATCH,
    WARPWISE,
    Command,
    example,
    execute,
    record,
    report_of,
    shape_of,
    workload,
)
from tests.gpu.tuner import tune

Times = dict[str, list[float]]
NSYS = shutil.which("nsys") or next(iter(glob.glob("/opt/nvidia/nsight-compute/*/host/*/nsys")), None)
OTHER_BUILD = os.environ.get("WARPWISE_OTHER_BUILD")
WARM_UP_STEPS = 3  # of in_turns.py
PROGRAM_OPTIONS = {"torch.profiler": ("--torch-profiler",), "memory history": ("--memory-history",)}
CORES = sorted(os.sched_getaffinity(0))


def trace_of(way: str, number: int) -> str:
    return f"{SCRATCH.name}/{way.replace(' ', '')}.{number}.wwtrace"


def wrapper_of(way: str, number: int) -> Command:
    run = (WARPWISE, "run", "-q", "-o", trace_of(way, number))
    bare = ("env", f"CUDA_INJECTION64_PATH={BUILD}/examples/libbare_client.so")
    return {
        "run": (*run, "--"),
        "run --no-counters": (*run, "--no-counters", "--"),
        "run --no-counters --no-memory": (*run, "--no-counters", "--no-memory", "--"),
        "run --graphs sampled": (*run, "--no-counters", "--graphs", "sampled", "--"),
        "run --light": (*run, "--light", "--"),
        "the other build": (f"{OTHER_BUILD}/bin/warpwise", *run[1:], "--"),
        "bare CUPTI": bare,
        "CUPTI with calls": (*bare, "BARE_CLIENT_CALLS=1"),
        "nsys": (
            str(NSYS),
            *"profile -t cuda -s none --cpuctxsw=none -f true -o".split(),
            f"{SCRATCH.name}/{number}",
        ),
        "apply": ("env", f"LD_PRELOAD={LIBRARY}", f"WARPWISE_PLAN={SCRATCH.name}/loop.plan.toml"),
        "apply, recompiled": ("env", f"LD_PRELOAD={LIBRARY}", f"WARPWISE_PLAN={KEPT}/code.plan.toml"),
    }.get(way, ())


def installed(*ways: str) -> list[str]:
    if "nsys" in ways and NSYS is None:
        print("nsys is not installed, and is left out")
    return [way for way in ways if way != "nsys" or NSYS]


def error_of_median(values: list[float]) -> float:
    return 1.25 * statistics.pstdev(values) / math.sqrt(max(len(values) - 1, 1))


def trimmed_mean(values: list[float]) -> float:
    """Unlike a median it counts what happens in only some steps, and it still drops the host's stalls."""
    cut = len(values) // 10
    return statistics.mean(itertools.islice(sorted(values), cut, len(values) - cut))


def show(title: str, times: Times, unit: str) -> None:
    plain = statistics.median(times["plain"])
    print(f"\n{title}")
    for way, values in times.items():
        added = statistics.median(values) - plain
        error = math.hypot(error_of_median(values), error_of_median(times["plain"]))
        line = f"  {way:30}{statistics.median(values):8.3f} {unit}"
        if way != "plain":
            line += f"  {added:+7.3f} ± {error:.3f}  {added / plain:+7.1%} ± {error / plain:.1%}"
        print(f"{line:80}", *(f"{value:.2f}" for value in sorted(values)), flush=True)


def take_turns(sets: list[dict[str, Contestant]], name: str, rounds: int) -> Times:
    """Returns each way's nanoseconds in each set, scaled to one speed of the host."""
    turns: list[Times] = [{way: [] for way in ways} for ways in sets]
    for _ in range(rounds):
        for ways, taken in zip(sets, turns):
            for way in random.sample(list(ways), len(ways)):
                # The first step finds the caches cold.
                taken[way].append(statistics.mean(ways[way].take_turn(name)[1:]))
    usual = statistics.median(ns for taken in turns for ns in taken["plain"])
    times: Times = {way: [] for way in sets[0]}
    for taken in turns:
        for way, values in times.items():
            logs = [math.log(ns / plain_ns) for ns, plain_ns in zip(taken[way], taken["plain"])]
            values.append(usual * math.exp(trimmed_mean(logs)))
    return times


def race(
    ways: list[str], count: int, program: Command, rounds: dict[str, int], cores: int
) -> dict[str, Times]:
    """Races `count` sets. Returns nanoseconds, by workload and way."""
    sets = [
        {way: Contestant(wrapper_of(way, number), program + PROGRAM_OPTIONS.get(way, ())) for way in ways}
        for number in range(count)
    ]
    contestants = [contestant for each in sets for contestant in each.values()]
    for contestant in contestants:
        contestant.wait_until_ready(set(CORES[-cores:]))
    time.sleep(1)  # for the steady state, in which `run` measures no more launches
    results = {name: take_turns(sets, name, each) for name, each in rounds.items()}
    dismiss(contestants)
    for way, number in itertools.product(ways, range(count)):
        report = report_of(trace_of(way, number)) if way.startswith("run") else None
        if report and (report["lost_launches"] or not report["complete"]):
            raise SystemExit(f"{way} has lost launches: {report['why_incomplete']}")
    return results


def scaled(times: Times, unit_ns: float) -> Times:
    return {way: [value / unit_ns for value in values] for way, values in times.items()}


def sampling_error(number: int) -> tuple[int, float]:
    """In one set: how many shapes run for over 100 µs, and how far their sampled total is from CUPTI's."""
    full, light = (report_of(trace_of(way, number))["kernels"] for way in ("run", "run --light"))
    direct = {shape_of(kernel) for kernel in light} - {shape_of(k) for k in light if k["graph_launches"]}
    long = {shape_of(kernel) for kernel in full if kernel["median_ns"] > 100_000} & direct
    exact, sampled = (sum(k["total_ns"] or 0 for k in side if shape_of(k) in long) for side in (full, light))
    return len(long), sampled / exact - 1


def steps() -> None:
    ways = installed("plain", "run --light", "run", "bare CUPTI", "torch.profiler", "nsys")
    ways += ["the other build"] if OTHER_BUILD else []
    sets = 24 // len(ways)  # as many processes as fit in an H100's memory
    rounds = {"resnet50": 20, "transformer": 20}
    for name, times in race(ways, sets, workload("in_turns", *rounds), rounds, 4).items():
        show(f"A step of {name}", scaled(times, 1e6), "ms")
    print("\nThe light mode's total for shapes over 100 µs, against CUPTI's")
    for count, error in map(sampling_error, range(sets)):
        print(f"  {count} shapes{error:+16.1%}", flush=True)


def memory() -> None:
    """Recording memory costs the difference between the two ways of `run`."""
    ways = ["plain", "run --no-counters --no-memory", "run --no-counters", "memory history"]
    rounds = {"resnet50": 15, "transformer": 15}
    for name, times in race(ways, 3, workload("in_turns", *rounds), rounds, 4).items():
        show(f"A step of {name}", scaled(times, 1e6), "ms")


def graphs() -> None:
    ways = installed("plain", "run --no-counters", "run --graphs sampled", "nsys")
    times = race(ways, 4, workload("in_turns", "graph"), {"graph": 25}, 4)["graph"]
    show("A step of graph", scaled(times, 1e6), "ms")


def light() -> None:
    """The light mode adds so little that it takes more processes to see."""
    rounds = {"resnet50": 35, "transformer": 30}
    for name, times in race(["plain", "run --light"], 12, workload("in_turns", *rounds), rounds, 4).items():
        show(f"A step of {name}", scaled(times, 1e6), "ms")


def hooks() -> None:
    """The light mode against itself with its hooks taken out, which is free of how processes differ."""
    models, turns, pairs = ("resnet50", "transformer"), 10, 25
    program = workload("in_turns", *models, "--pairs", "--steps", str(pairs))
    contestants = [Contestant(wrapper_of("run --light", number), program) for number in range(4)]
    for contestant in contestants:
        contestant.wait_until_ready(set(CORES[-4:]))
    print("\nWhat the light mode's hooks and samples add to a step")
    for model in models:
        taken = [contestant.take_turn(model) for _ in range(turns) for contestant in contestants]
        added = [trimmed_mean([math.log(on / off) for off, on in zip(ns[::2], ns[1::2])]) for ns in taken]
        error = statistics.stdev(added) / math.sqrt(len(added))
        print(f"  {model:18}{math.expm1(statistics.mean(added)):+.2%} ± {error:.2%}", flush=True)
    dismiss(contestants)
    kernels = report_of(trace_of("run --light", 0))["kernels"]
    seen = sum(kernel["launches"] for kernel in kernels if "nll_loss_forward" in kernel["name"])
    if seen != len(models) * (WARM_UP_STEPS + turns * (1 + pairs)):
        raise SystemExit(f"the switch does not work: {seen} steps were recorded")


def write_loop_plans() -> None:
    """No shape of an empty kernel is faster, so the proved rule is not from tune."""
    kernel, *_ = json.loads(execute(WARPWISE, "inspect", "--format", "json", *example("launch_loop")).stdout)[
        "kernels"
    ]
    gpu = record("loop", example("launch_loop", "once")).report["devices"][0]["name"]
    rule = f'kernel = "empty"\ncode = "{kernel["code"]}"\ngpu = "{gpu}"\nevidence = "proved"'
    rule += '\npairs = { x = "x" }'
    with open(f"{SCRATCH.name}/loop.plan.toml", "w") as plan:
        print("format = 1\n[[rule]]", rule, "block = 32\nnew_block = 64\ngrids = [2]", sep="\n", file=plan)
    if not tune("code", example("launch_loop", "work"), "--runs", "2").rules("recompiled")["empty"][
        "pointers"
    ]:
        raise SystemExit("the recompiled rule for the loop has no condition")
    for way in ("apply", "apply, recompiled"):
        if "1 launch changed" not in execute(*wrapper_of(way, 0), *example("launch_loop", "once")).stderr:
            raise SystemExit(f"{way}: the plan for the loop does not apply")


def launches() -> None:
    write_loop_plans()
    ways = ["plain", "run --light", "apply", "apply, recompiled", "run", "bare CUPTI", "CUPTI with calls"]
    ways += installed("nsys")
    for threads, times in race(ways, 5, example("launch_loop"), {"1": 4, "8": 2}, len(CORES)).items():
        show(f"A launch of an empty kernel, from {threads} of the host's threads", scaled(times, 1e3), "µs")


def seconds_of(commands: dict[str, Command], repeats: int) -> Times:
    times: Times = {way: [] for way in commands}
    for _ in range(repeats):
        for way in random.sample(list(commands), len(commands)):
            begun = time.perf_counter()
            subprocess.run(commands[way], capture_output=True, check=way != "nsys", timeout=300)
            times[way].append(time.perf_counter() - begun)
    return times


def start() -> None:
    ways = installed("plain", "run", "run --no-counters", "run --light", "nsys")
    commands = {way: wrapper_of(way, 0) + example("launch_loop", "once") for way in ways}
    show("Start and exit of a program with one kernel", seconds_of(commands, 5), "s")


def counters() -> None:
    """One after another, since only one process can hold the counters."""
    ncu = "ncu --clock-control none --cache-control none --profile-from-start off --log-file /dev/null"
    trace = f"{SCRATCH.name}/counters.%p.wwtrace"
    wrappers = {
        "plain": (),
        "run": (WARPWISE, "run", "-q", "--capture-range", "--counter-budget", "20s", "-o", trace, "--"),
        "ncu": (*ncu.split(), "--metrics", "sm__warps_active.avg.pct_of_peak_sustained_active"),
    }
    program = workload("in_turns", "resnet50", "--steps", "1")
    contestants = [
        (way, Contestant(wrappers[way], program)) for way in ("plain", "plain", "run", "run", "ncu")
    ]
    for _, contestant in contestants:
        contestant.wait_until_ready(set(CORES))
    times: Times = {}
    for way, contestant in contestants:
        begun = time.perf_counter()
        contestant.take_turn("resnet50")
        times.setdefault(way, []).append(time.perf_counter() - begun)
        dismiss([contestant])
    show("Measured occupancy for one ResNet-50 step", times, "s")
    for path in glob.glob(trace.replace("%p", "*")):
        sources = [kernel["achieved_source"] for kernel in report_of(path)["kernels"]]
        print(f"  {sources.count('measured')} of {len(sources)} configurations were measured", flush=True)


def size() -> None:
    recording = record("size", workload("train", "--steps", "100"))
    each = recording.trace.stat().st_size / recording.report["launches"]
    print(f"\nA trace of 100 ResNet-50 steps: {each:.1f} bytes a launch")


def main() -> None:
    os.environ["PYTHONHASHSEED"] = "0"
    listed = (steps, memory, graphs, light, hooks, launches, start, counters, size)
    parts = {part.__name__: part for part in listed}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
