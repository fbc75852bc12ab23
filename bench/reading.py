"""How the cost of `report`, `top` and `compare` grows with launches, configurations and ranks. Needs no GPU.

Usage: python3 -m bench.reading [--rounds N] [--millions N...] [--build FOLDER] [--warpwise FILE]

Times are CPU time, user and system, which other work on the machine disturbs less than it does the clock.
The commands of a row take turns, and each figure is the median of the rounds. It needs GNU time, and about
1 GB in the temporary folder.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODEL = ROOT / "tests/recordings/gate/resnet50.0.wwtrace"
Command = list[str | Path]


@dataclass
class Cost:
    seconds: float
    spread: float  # half the range of the rounds, as a share of the median
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ±{self.spread:.0%}"


def run_once(command: Command) -> tuple[float, float]:
    # A child of Python inherits Python's own peak memory, and a child of time(1) does not.
    with tempfile.NamedTemporaryFile("r") as peak:
        child = subprocess.Popen(["time", "-f", "%M", "-o", peak.name, *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, command)
        return usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024


def measure(commands: list[Command], rounds: int) -> list[Cost]:
    runs = [[run_once(command) for command in commands] for _ in range(rounds)]
    costs = []
    for samples in zip(*runs):
        seconds = [sample[0] for sample in samples]
        median = statistics.median(seconds)
        spread = (max(seconds) - min(seconds)) / 2 / median
        costs.append(Cost(median, spread, max(peak for _, peak in samples)))
    return costs


@dataclass
class Bench:
    warpwise: Path
    generator: Path
    folder: Path
    rounds: int

    def make(self, kind: str, count: int) -> Path:
        trace = self.folder / f"{kind}.{count}.wwtrace"
        with trace.open("wb") as out:
            subprocess.run([self.generator, kind, MODEL, str(count)], stdout=out, check=True)
        report = json.loads(subprocess.check_output([self.warpwise, "report", trace, "--format", "json"]))
        found = report["launches"] if kind == "launches" else len(report["kernels"])
        if found != count or not report["complete"]:
            raise SystemExit(f"the report has {found} of {count} {kind}")
        return trace

    def print_launches(self, millions: list[int]) -> None:
        print(
            "| Launches | Bytes each | Decompress | `report` | Ratio | A launch | Memory | As HTML | `top` |"
        )
        print("|--:" * 9 + "|")
        for count in (number * 10**6 for number in millions):
            trace = self.make("launches", count)
            report: Command = [self.warpwise, "report", trace]
            commands: list[Command] = [[self.generator, "unpack", trace], report]
            commands.append([*report, "--format", "html"])
            unpack, text, page, top = measure([*commands, [self.warpwise, "top", trace]], self.rounds)
            print(
                f"| {count:,} | {trace.stat().st_size / count:.1f} | {unpack} | {text} "
                f"| {text.seconds / unpack.seconds:.1f} | {text.seconds / count * 1e9:.0f} ns "
                f"| {text.peak_mib:.0f} MiB | {page}, {page.peak_mib:.0f} MiB | {top} |",
                flush=True,
            )
            trace.unlink()

    def print_ranks(self) -> None:
        print("\n| Ranks | Launches of each | `report --by rank` | Memory |\n|--:|--:|--:|--:|")
        for ranks, count in (32, 50_000), (256, 50_000), (256, 500_000):
            traces = [self.folder / f"job.{rank}.wwtrace" for rank in range(ranks)]
            for rank, trace in enumerate(traces):
                with trace.open("wb") as out:
                    command: Command = [self.generator, "launches", MODEL, str(count), str(rank)]
                    subprocess.run(command, stdout=out, check=True)
            (cost,) = measure([[self.warpwise, "report", "--by", "rank", *traces]], self.rounds)
            print(f"| {ranks} | {count:,} | {cost} | {cost.peak_mib:.0f} MiB |", flush=True)

    def print_configurations(self) -> None:
        traces = [self.make("configurations", count) for count in (10_000, 100_000)]
        print("\n| Command | 10,000 configurations | 100,000 | Ratio | Memory |\n|---|--:|--:|--:|--:|")
        for words in ("report", "report --format json", "report --format html", "compare"):
            copies = 2 if words == "compare" else 1
            commands: list[Command] = [[self.warpwise, *words.split(), *[trace] * copies] for trace in traces]
            few, many = measure(commands, self.rounds)
            print(
                f"| `{words}` | {few} | {many} | {many.seconds / few.seconds:.1f} "
                f"| {few.peak_mib:.0f} and {many.peak_mib:.0f} MiB |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="The cost of report and compare on large traces.")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10, 100], help="of launches")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--warpwise", type=Path, help="another build's command, to compare with")
    options = parser.parse_args()
    build: Command = ["cmake", "--build", options.build, "--target", "reading_trace"]
    subprocess.run(build, stdout=subprocess.DEVNULL, check=True)
    with tempfile.TemporaryDirectory() as folder:
        warpwise = options.warpwise or options.build / "bin/warpwise"
        bench = Bench(warpwise, options.build / "bench/reading_trace", Path(folder), options.rounds)
        bench.print_launches(options.millions)
        bench.print_configurations()
        bench.print_ranks()


if __name__ == "__main__":
    main()
