"""Reading counters stalls no kernel, misleads no autotuner, and is safe beside other programs."""

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.gpu.hangs import kill, with_descendants
from tests.gpu.harness import GpuTest, Recording, example, needs, needs_ncu, plain_output, record, workload

# Opening or closing a range takes longer than this.
SHORTEST_HOLD_US = 300


@contextmanager
def idle_neighbour() -> Iterator[None]:
    """Another process, which has a context on the GPU."""
    with subprocess.Popen(example("faults", "pause", "300"), stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        process.stderr.readline()
        try:
            yield
        finally:
            process.kill()


@contextmanager
def nsight_compute() -> Iterator[None]:
    """Another tool, which has the GPU's counters for at least six seconds."""
    command = ("ncu", "--clock-control=none", *example("hot_lines", "doubles", "long"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        assert any("==PROF== Profiling" in line for line in process.stdout)
        try:
            yield
        finally:
            kill(with_descendants(process.pid))


def fault() -> None:
    """Runs another process, whose kernel goes out of bounds."""
    output = subprocess.run(example("faults", "fault"), capture_output=True, text=True, check=False).stdout
    assert "cudaErrorIllegalAddress" in output, output


class Measuring(GpuTest):
    def test_a_kernel_that_waits_gets_what_it_waits_for(self) -> None:
        for mode in ("pinned", "managed", "late_stream", "sometimes"):
            with self.subTest(mode=mode):
                recording = record(f"waits.{mode}", example("waits", mode))
                self.assertEqual(recording.output, "gave up: 0\n")
                self.assert_whole(recording, "full")
        (kernel,) = record("waits.pinned", example("waits", "pinned")).report["kernels"]
        self.assertEqual(kernel["achieved_source"], "measured")

    def assert_no_timing_is_held(self, recording: Recording, limit_us: float) -> None:
        first_us, other_us = map(float, recording.output.split())
        self.assertLess(other_us, limit_us)
        # The first has a new call path, whose stack is read.
        self.assertLess(first_us, 2 * SHORTEST_HOLD_US)

    def test_a_hand_written_autotuner_is_measured_and_never_held_in_a_timing(self) -> None:
        recording = record("autotuner", example("autotuner"))
        self.assert_no_timing_is_held(recording, SHORTEST_HOLD_US)
        sources = [kernel["achieved_source"] for kernel in recording.report["kernels"]]
        self.assertEqual(sources, ["measured"] * 7)
        warm = record("autotuner.warm", example("autotuner", "warm"))
        self.assert_no_timing_is_held(warm, SHORTEST_HOLD_US)

    @needs("triton")
    def test_no_timing_of_tritons_is_held(self) -> None:
        self.assert_no_timing_is_held(record("autotuners", workload("autotuners")), SHORTEST_HOLD_US / 2)

    def test_many_programs_share_a_gpu(self) -> None:
        command = example("streams")

        def record_one(number: int) -> Recording:
            return record(f"many.{number}", command, *(("--counters",) if number % 2 else ()))

        with ThreadPoolExecutor(12) as pool:
            recordings = list(pool.map(record_one, range(36)))
        for recording in recordings:
            self.assertEqual(recording.output, plain_output(command))
            self.assert_whole(recording, "full")
        self.assertIn("measured", {one.report["kernels"][0]["achieved_source"] for one in recordings})

    def test_beside_another_process_a_kernel_has_lines_but_no_counters(self) -> None:
        with idle_neighbour():
            kernel = record("beside_idle", example("hot_lines", "doubles", "plain")).report["kernels"][0]
        self.assertIn("another process used the GPU", kernel["why_not_measured"])
        self.assertIsNotNone(kernel["source_lines"])
        self.assertEqual(kernel["bottleneck"], "compute")

    @needs_ncu
    def test_a_program_is_recorded_whole_while_another_tool_has_the_counters(self) -> None:
        expected = plain_output(example("hot_lines", "doubles", "plain"))
        for way, options in ("plain", ()), ("graph", ()), ("plain", ("--counters",)):
            with self.subTest(way=way, options=options), nsight_compute():
                # The variable makes a use of freed or uninitialised memory likelier to crash.
                command = example("hot_lines", "doubles", way)
                recording = record("beside_ncu", command, *options, MALLOC_PERTURB_="165")
                self.assert_whole(recording, "full")
                self.assertEqual((recording.output, recording.report["launches"]), (expected, 200))
                self.assertIn("such as DCGM or Nsight", recording.report["why_no_samples"])

    def test_faults_in_another_process_do_not_crash_the_program(self) -> None:
        with idle_neighbour(), ThreadPoolExecutor(1) as pool:
            running = pool.submit(record, "beside_faults", example("hot_lines", "doubles", "long"))
            while not running.done():
                fault()
        self.assertTrue(running.result().report["complete"])
        self.assertEqual(running.result().report["rejected"], [])

    def test_the_counters_are_given_back_when_another_process_comes(self) -> None:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(record, "before_fault", example("faults", "pause", "7"))
            time.sleep(2.5)
            with idle_neighbour():
                time.sleep(1)
                fault()
        self.assertEqual(running.result().output, plain_output(example("faults")))
        self.assertEqual(running.result().report["kernels"][0]["achieved_source"], "measured")
