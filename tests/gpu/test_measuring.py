"""Reading counters stalls no kernel, misleads no autotuner, and is safe beside other recorded programs."""

from concurrent.futures import ThreadPoolExecutor

from tests.gpu.harness import GpuTest, example, needs, plain_output, record, workload

# Opening or closing a range takes longer than this.
SHORTEST_HOLD_US = 300


class Measuring(GpuTest):
    def test_a_kernel_that_waits_gets_what_it_waits_for(self) -> None:
        for mode in ("pinned", "managed", "late_stream", "sometimes"):
            with self.subTest(mode=mode):
                recording = record(f"waits.{mode}", example("waits", mode))
                self.assertEqual(recording.output, "gave up: 0\n")
                self.assert_whole(recording, "full")
        (kernel,) = record("waits.pinned", example("waits", "pinned")).report["kernels"]
        self.assertEqual(kernel["achieved_source"], "measured")

    def test_a_hand_written_autotuner_is_measured_and_never_held_in_a_timing(self) -> None:
        recording = record("autotuner", example("autotuner"))
        self.assertLess(float(recording.output), SHORTEST_HOLD_US)
        sources = [kernel["achieved_source"] for kernel in recording.report["kernels"]]
        self.assertEqual(sources, ["measured"] * 7)
        warm = record("autotuner.warm", example("autotuner", "warm"))
        self.assertLess(float(warm.output), SHORTEST_HOLD_US)

    @needs("triton")
    def test_no_timing_of_tritons_is_held(self) -> None:
        first_us, other_us = map(float, record("autotuners", workload("autotuners")).output.split())
        self.assertLess(other_us, SHORTEST_HOLD_US / 2)
        # The first has a new call path, whose stack is read.
        self.assertLess(first_us, 2 * SHORTEST_HOLD_US)

    def test_many_programs_share_a_gpu(self) -> None:
        command = example("streams")
        with ThreadPoolExecutor(12) as pool:
            recordings = list(pool.map(lambda number: record(f"many.{number}", command), range(36)))
        for recording in recordings:
            self.assertEqual(recording.output, plain_output(command))
            self.assert_whole(recording, "full")
        self.assertIn("measured", {one.report["kernels"][0]["achieved_source"] for one in recordings})
