"""Faults in which CUDA's own behaviour is the point, and recordings that are large or crowded."""

import json
import os
import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.gpu.harness import KEPT, LIBRARY, WARPWISE, Command, GpuTest, Json, example, execute, report_of

WAYS = {"full": (), "light": ("--light",)}
# The library's buffers fill as they are used, up to this.
GROWTH_LIMIT_KIB = 64 << 10


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    errors: str
    seconds: float


def attempt(command: Command, limit_s: int = 20, **variables: str) -> Outcome:
    """Runs a command that may fail or hang. A hang ends as SIGKILL, for its children too."""
    start = time.monotonic()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=limit_s)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, errors = process.communicate()
            errors += f"\nstill running after {limit_s} s"
    return Outcome(process.returncode, output, errors[-1500:], time.monotonic() - start)


def digest(report: Json) -> str:
    kernels = [(k["short_name"], k["launches"], k["timed_launches"]) for k in report["kernels"]]
    keys = ("mode", "complete", "launches", "lost_launches", "why_incomplete", "notes")
    rejected = [(entry["count"], entry["error"]) for entry in report["rejected"]]
    return f"{ {key: report[key] for key in keys} } (kernel, launches, timed): {kernels} rejected: {rejected}"


def launches_of(report: Json, name: str) -> int:
    return sum(kernel["launches"] for kernel in report["kernels"] if kernel["short_name"] == name)


@contextmanager
def collector(name: str) -> Iterator[dict[str, str]]:
    """Gives the variables with which a program joins."""
    path = f"/tmp/warpwise-test-{os.getpid()}.socket"
    trace = str(KEPT / f"{name}.wwtrace")
    command = (WARPWISE, "collect", "--socket", path, "-o", trace, "--file-size", "1M")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            line = process.stderr.readline()
            assert "collecting into" in line, line
            own = str(KEPT / f"unreached.{name}.%p.wwtrace")
            yield {"WARPWISE_COLLECTOR": path, "WARPWISE_OUTPUT": own, "LD_PRELOAD": LIBRARY}
        finally:
            process.terminate()
            errors = process.communicate(timeout=30)[1]
        assert process.returncode == 0, errors


class Faults(GpuTest):
    def setUp(self) -> None:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def recorded(self, way: str, *words: str, limit_s: int = 20) -> tuple[Outcome, Json, str]:
        """The last is for a failure's message."""
        trace = str(KEPT / f"faults.{'.'.join(words)}.{way}.wwtrace")
        command = (WARPWISE, "run", "-q", "-o", trace, *WAYS[way], "--", *example("faults", *words))
        outcome = attempt(command, limit_s)
        report = report_of(trace)
        return outcome, report, f"{outcome}\n{digest(report)}"

    def assert_unharmed_and_whole(self, mode: str, launches: int) -> None:
        plain = attempt(example("faults", mode))
        for way in WAYS:
            with self.subTest(way=way):
                outcome, report, facts = self.recorded(way, mode)
                self.assertEqual((outcome.status, outcome.output), (0, plain.output), f"{facts}\n{plain}")
                found = (report["mode"], report["complete"], report["lost_launches"], report["launches"])
                self.assertEqual(found, (way, True, 0, launches), facts)

    def assert_flat(self, output: str, facts: str) -> None:
        resident_kib = [int(word) for word in output.split()]
        self.assertEqual(len(resident_kib), 10, facts)
        self.assertLess(max(resident_kib) - resident_kib[1], GROWTH_LIMIT_KIB, facts)

    def test_a_device_reset_loses_nothing(self) -> None:
        self.assert_unharmed_and_whole("reset", 200)

    def test_forked_children_end_as_they_would_alone(self) -> None:
        self.assert_unharmed_and_whole("fork", 200)

    def test_64_threads_lose_nothing(self) -> None:
        self.assert_unharmed_and_whole("threads", 64_200)

    def test_a_kernel_fault_reaches_the_program_and_the_trace_keeps_what_came_before(self) -> None:
        plain = attempt(example("faults", "fault"))
        self.assertIn("cudaErrorIllegalAddress", plain.output, plain)
        for way in WAYS:
            with self.subTest(way=way):
                outcome, report, facts = self.recorded(way, "fault")
                self.assertEqual((outcome.status, outcome.output), (3, plain.output), f"{facts}\n{plain}")
                self.assertEqual(launches_of(report, "bump"), 100, facts)
                self.assertEqual(report["launches"] + report["lost_launches"], 101, facts)

    def test_launches_in_flight_at_exit_are_counted(self) -> None:
        for way in WAYS:
            with self.subTest(way=way):
                outcome, report, facts = self.recorded(way, "in-flight")
                found = (outcome.status, report["complete"], launches_of(report, "spin"), report["launches"])
                self.assertEqual(found, (0, True, 4, 104), facts)

    def test_a_crash_or_a_kill_leaves_an_incomplete_trace_of_what_had_run(self) -> None:
        for way, number in (("full", signal.SIGSEGV), ("full", signal.SIGKILL), ("light", signal.SIGKILL)):
            with self.subTest(way=way, signal=number.name):
                outcome, report, facts = self.recorded(way, "signal", str(number.value))
                found = (outcome.status, report["complete"], report["launches"])
                self.assertEqual(found, (-number, False, 100), facts)

    def test_doctor_finds_that_recording_works(self) -> None:
        text = execute(WARPWISE, "doctor", "--format", "json").stdout
        statuses = {check["name"]: check["status"] for check in json.loads(text)["checks"]}
        # Whether counters are allowed is up to the machine, but doctor must agree with a real run.
        _, report, facts = self.recorded("full", "plain")
        is_measured = report["kernels"][0]["achieved_source"] == "measured"
        self.assertEqual(statuses.pop("counters"), "ok" if is_measured else "warning", f"{text}\n{facts}")
        statuses.pop("other profilers")
        self.assertEqual(set(statuses.values()), {"ok"}, text)

    def test_one_collector_takes_8_processes_at_once_with_none_lost_and_flat_memory(self) -> None:
        each = 200_000
        with collector("crowd") as variables:
            environment = os.environ | variables | {"WARPWISE_COUNTERS": "0"}
            command = ("timeout", "-s", "KILL", "60", *example("faults", "loop", str(each)))
            pipe = subprocess.PIPE
            programs = [subprocess.Popen(command, env=environment, stdout=pipe, text=True) for _ in range(8)]
            outputs = [program.communicate()[0] for program in programs]
        files = sorted(map(str, KEPT.glob("crowd*.wwtrace")))
        report = report_of(*files)
        statuses = [program.returncode for program in programs]
        facts = f"{digest(report)}\nstatuses: {statuses}\nresident KiB: {outputs}\n{files}"
        found = (report["mode"], report["complete"], report["lost_launches"], report["launches"])
        self.assertEqual((statuses, found), ([0] * 8, ("full", True, 0, 8 * each)), facts)
        for output in outputs:
            self.assert_flat(output, facts)
        self.assertGreater(len(files), 1, facts)
        middle = report_of(files[len(files) // 2])
        self.assertEqual((middle["complete"], middle["lost_launches"]), (True, 0), digest(middle))

    def test_30_million_graph_kernels_are_recorded_with_none_lost_and_flat_memory(self) -> None:
        kernels = 30_000_000
        outcome, report, facts = self.recorded("full", "graphs", str(kernels), limit_s=90)
        # The trace is too large to keep.
        (KEPT / f"faults.graphs.{kernels}.full.wwtrace").unlink()
        print(f"\n{facts}")
        found = (outcome.status, report["mode"], report["complete"], report["lost_launches"])
        self.assertEqual((*found, report["launches"]), (0, "full", True, 0, kernels), facts)
        self.assert_flat(outcome.output, facts)
