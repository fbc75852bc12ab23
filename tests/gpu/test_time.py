"""Where the time goes, and the advice on a run."""

import json
import statistics
from pathlib import Path

from tests.gpu.harness import (
    HERE,
    KEPT,
    WARPWISE,
    GpuTest,
    Json,
    Recording,
    example,
    execute,
    held_ns,
    needs,
    record,
    report_of,
    workload,
)

CODES = (
    "pageable-copy",
    "small-copies",
    "copy-in-loop",
    "copy-overlap",
    "wait-in-loop",
    "allocation-in-loop",
    "load-in-loop",
    "slow-host",
    "host-function",
    "launch-bound",
)
NOISE = 1.05  # between the recorded run, which gives the bound, and the plain ones


def marked_lines(source: Path, mark: str) -> list[int]:
    sign = "#" if source.suffix == ".py" else "//"
    lines = source.read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if mark in line.partition(f"  {sign} ")[2].split()]


def covered_ns(events: list[Json]) -> float:
    """The time in which at least one of torch.profiler's events runs."""
    total, end = 0.0, 0.0
    for start, duration in sorted((event["ts"], event["dur"]) for event in events):
        total += max(start + duration - max(start, end), 0)
        end = max(end, start + duration)
    return 1000 * total


class Time(GpuTest):
    def assert_leads(self, recording: Recording, code: str, source: Path) -> Json:
        self.assert_whole(recording, "full")
        text = execute(WARPWISE, "report", str(recording.trace)).stdout
        self.assertRegex(text, rf"\n1\. {source.name}:\d+: .*\[{code}\]")
        finding: Json = recording.report["findings"][0]
        self.assertIn(finding["call_site"]["line"], marked_lines(source, code), text)
        return finding

    def test_each_fault_leads_with_its_line_and_its_fix_saves_about_the_bound(self) -> None:
        for code in CODES:
            with self.subTest(code):
                slow, fixed = example("slow_runs", code), example("slow_runs", code, "fixed")
                before, after = (
                    statistics.median(int(execute(*command).stdout) for _ in range(3))
                    for command in (slow, fixed)
                )
                silent = record(f"{code}.fixed", fixed, "--no-counters").report["findings"]
                recording = record(code, slow, "--no-counters")
                bound = self.assert_leads(recording, code, HERE / "programs/slow_runs.cu")["max_saving_ns"]
                print(
                    f"\n{code}: {before / 1e6:.1f} to {after / 1e6:.1f} ms, bound {bound / 1e6:.1f}", end=""
                )
                self.assertEqual(silent, [])
                self.assertLessEqual(before - after, NOISE * bound)
                self.assertGreaterEqual(before - after, bound / 2)

    def test_native_host_code_and_a_streams_host_function_are_named(self) -> None:
        for option in ("--no-counters", "--host-signals"):
            (time,) = record(f"native{option}", example("slow_runs", "slow-host"), option).report["time"]
            self.assertEqual(time["host_hotspots"]["running"]["place"]["function"], "host_work", option)
        recording = record("host-function", example("slow_runs", "host-function"), "--no-counters")
        self.assert_leads(recording, "host-function", HERE / "programs/slow_runs.cu")
        self.assertAlmostEqual(recording.report["time"][0]["idle_by_cause"]["host_code"], 80e6, delta=4e6)

    def test_the_time_for_counters_is_blamed_on_nobody(self) -> None:
        program = example("slow_runs", "wait-in-loop", "fixed")
        plain, measured = record("plain", program, "--no-counters"), record(
            "measured", program, "--repeat", "2"
        )
        self.assertEqual(measured.report["kernels"][0]["achieved_source"], "measured")
        held = [held_ns(time) for time in measured.report["time"]]
        self.assertGreater(held[0], 2 * held[1])
        time, usual = measured.report["time"][0], plain.report["time"][0]
        own_ns = time["window_ns"] - time["idle_by_cause"]["profiler"]
        self.assertAlmostEqual(own_ns / usual["window_ns"], 1, delta=0.05)

    @needs("torch")
    def test_faults_of_a_pytorch_loop_lead_with_their_python_lines(self) -> None:
        for code in sorted(set(CODES) - {"copy-overlap", "load-in-loop", "host-function"}):
            with self.subTest(code):
                recording = record(
                    f"torch.{code}", workload("slow_steps", code), "--no-counters", "--capture-range"
                )
                finding = self.assert_leads(recording, code, HERE / "workloads/slow_steps.py")
                self.assertAlmostEqual(recording.report["steps"]["count"], 60, delta=1)
                if code == "slow-host":
                    self.assertIn('in the range "load"', finding["message"])

    @needs("cupy")
    def test_compiling_in_a_cupy_loop_leads(self) -> None:
        recording = record("cupy.load", workload("cupy_compiles"), "--no-counters")
        finding = self.assert_leads(recording, "load-in-loop", HERE / "workloads/cupy_compiles.py")
        self.assertIn("RawKernel", finding["message"])

    @needs("torch")
    def test_backward_launches_belong_to_the_callers_line_and_range(self) -> None:
        recording = record("backward", workload("backward_lines"), "--no-counters", "--capture-range")
        launches = {
            line["line"]: line["launches"]
            for line in report_of(str(recording.trace), "--by", "line")["lines"]
        }
        source = HERE / "workloads/backward_lines.py"
        found = {
            mark: launches.get(marked_lines(source, mark)[0])
            for mark in ("plain", "own-backward", "first", "second")
        }
        self.assertEqual(found, {"plain": 60, "own-backward": 20, "first": 20, "second": 20})
        ranges = {
            entry["name"]: entry["launches"]
            for entry in report_of(str(recording.trace), "--by", "range")["ranges"]
        }
        self.assertEqual(ranges, {"step *": 80, "step */plain": 80, "step */first": 20, "step */second": 20})
        steps = recording.report["steps"]
        self.assertEqual((steps["count"], steps["source"], steps["range"]), (20, "nvtx", "step *"))

    @needs("torch")
    def test_the_parts_agree_with_a_sum_over_torch_profilers_trace(self) -> None:
        path = KEPT / "busy.json"
        execute(*workload("busy_steps", str(path)))
        events = json.loads(path.read_text())["traceEvents"]
        work = [event for event in events if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
        window = 1000 * (
            max(event["ts"] + event["dur"] for event in work) - min(event["ts"] for event in work)
        )
        kernels = covered_ns([event for event in work if event["cat"] == "kernel"])
        theirs = {
            "kernel_ns": kernels,
            "copy_ns": covered_ns(work) - kernels,
            "idle_ns": window - covered_ns(work),
        }
        (ours,) = record("busy", workload("busy_steps"), "--no-counters", "--capture-range").report["time"]
        for name, expected in theirs.items():
            print(f"\n{name}: {ours[name] / 1e6:.1f} ms, and {expected / 1e6:.1f} by torch.profiler", end="")
            self.assertAlmostEqual(ours[name], expected, delta=0.02 * window)
