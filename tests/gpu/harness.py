"""Runs programs on the GPU with and without warpwise, for the GPU suite and the benchmarks."""

import csv
import functools
import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.gpu.hangs import run_with_limit

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("WARPWISE_BUILD", HERE.parent.parent / "build"))
WARPWISE = str(BUILD / "bin/warpwise")
LIBRARY = str(BUILD / "lib/libwarpwise.so")
SCRATCH = tempfile.TemporaryDirectory(prefix="warpwise-gpu-")
KEPT = Path(os.environ.get("WARPWISE_KEEP", SCRATCH.name))

Command = tuple[str, ...]
Json = dict[str, Any]
Shape = tuple[str, tuple[int, ...], tuple[int, ...]]


def example(name: str, *arguments: str) -> Command:
    return (os.path.relpath(BUILD / "examples" / name), *arguments)


def cases_of(program: str) -> list[str]:
    usage = subprocess.run(example(program), capture_output=True, text=True, check=False).stderr
    return usage.split("cases:")[1].split()


def workload(name: str, *arguments: str) -> Command:
    return (sys.executable, os.path.relpath(HERE / "workloads" / f"{name}.py"), *arguments)


def line_of(comment: str, source: Path) -> int:
    endings = (f"// {comment}", f"# {comment}")
    return next(at for at, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(endings))


def needs(package: str) -> Callable[[Any], Any]:
    return unittest.skipUnless(importlib.util.find_spec(package), f"{package} is not installed")


needs_ncu = unittest.skipUnless(shutil.which("ncu"), "Nsight Compute is not installed")


def execute(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | variables
    done = run_with_limit(command, environment)
    if done.returncode != 0:
        raise AssertionError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done


@functools.cache
def plain_output(command: Command) -> str:
    return execute(*command).stdout


def report_of(*words: str) -> Json:
    report: Json = json.loads(execute(WARPWISE, "report", "--format", "json", *words).stdout)
    return report


def held_ns(time: Json) -> int:
    """For how long warpwise kept the GPU idle, in one entry of a report's `time`."""
    between_ns = time["idle_by_cause"].get("profiler", 0)
    return int(time["startup_profiler_ns"] + between_ns + time["after_profiler_ns"])


@dataclass(frozen=True)
class Recording:
    output: str
    trace: Path
    report: Json

    def counts(self) -> Counter[Shape]:
        counts: Counter[Shape] = Counter()
        for kernel in self.report["kernels"]:
            counts[shape_of(kernel)] += kernel["launches"]
        return counts


def shape_of(kernel: Json) -> Shape:
    return kernel["mangled_name"], tuple(kernel["grid"]), tuple(kernel["block"])


@functools.cache
def record(name: str, command: Command, *options: str, **variables: str) -> Recording:
    trace = KEPT / f"{name}.wwtrace"
    output = execute(WARPWISE, "run", "-o", str(trace), *options, "--", *command, **variables).stdout
    return Recording(output, trace, report_of(str(trace)))


@dataclass(frozen=True)
class NcuLaunch:
    shape: Shape
    duration_ns: float
    theoretical: float
    achieved: float
    registers: int
    shared_bytes: int


def ncu_raw_page(name: str, command: Command, *options: str) -> Path:
    log = KEPT / f"{name}.ncu.csv"
    layout = "--clock-control none --csv --page raw --print-units base --print-kernel-base mangled"
    execute("ncu", *layout.split(), *options, "--log-file", str(log), *command)
    return log


def ncu_shape(row: dict[str, str]) -> Shape:
    def extent(text: str) -> tuple[int, ...]:
        return tuple(int(size) for size in text.strip("()").split(","))

    return row["Kernel Name"], extent(row["Grid Size"]), extent(row["Block Size"])


def ncu_launches(name: str, command: Command) -> list[NcuLaunch]:
    """Nsight Compute's view of each launch between cudaProfilerStart and Stop."""
    metrics = (
        "gpu__time_duration.sum",
        "sm__maximum_warps_per_active_cycle_pct",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
        "launch__registers_per_thread",
        "launch__shared_mem_per_block_static",
        "launch__shared_mem_per_block_dynamic",
    )
    options = "--cache-control none --profile-from-start off --metrics " + ",".join(metrics)
    log = ncu_raw_page(name, command, *options.split())
    launches = []
    rows = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    for row in list(rows)[1:]:  # the first row has the units
        duration_ns, theoretical, achieved, registers, *shared = (
            float(row[metric].replace(",", "")) for metric in metrics
        )
        shape = ncu_shape(row)
        launches.append(
            NcuLaunch(shape, duration_ns, theoretical / 100, achieved / 100, int(registers), int(sum(shared)))
        )
    return launches


def weighted_mean(pairs: list[tuple[float, float]]) -> float:
    """Of (value, weight) pairs."""
    return math.fsum(value * weight for value, weight in pairs) / math.fsum(weight for _, weight in pairs)


class GpuTest(unittest.TestCase):
    maxDiff = 1500

    def assert_whole(self, recording: Recording, mode: str) -> None:
        report = recording.report
        found = (report["complete"], report["lost_launches"], report["mode"])
        self.assertEqual(found, (True, 0, mode), (report["why_incomplete"], report["notes"]))
