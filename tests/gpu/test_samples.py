"""Samples inside kernels."""

from pathlib import Path

from tests.gpu.harness import HERE, GpuTest, Json, example, held_ns, needs, plain_output, record, workload

KERNELS = HERE / "programs/hot_line_kernels.cuh"


def line_of(comment: str, path: Path = KERNELS) -> int:
    lines = path.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith((f"// {comment}", f"# {comment}")))


class Samples(GpuTest):
    def sampled(self, kernel: str, way: str) -> Json:
        command = example("hot_lines", kernel, way)
        recording = record(f"samples.{kernel}.{way}", command)
        self.assert_whole(recording, "full")
        self.assertEqual(recording.output, plain_output(example("hot_lines", kernel, "plain")) if way != "timed" else plain_output(command))
        wall_ns = recording.report["runs"][0]["wall_ns"]
        self.assertLess(held_ns(recording.report["time"][0]), 0.7e9 + 0.02 * wall_ns)
        return recording.report

    def test_each_kernel_has_its_hottest_line_and_stall(self) -> None:
        stalls = {"doubles": "arithmetic", "gather": "memory", "conflicts": "shared_memory", "atomics": "memory", "barrier": "barrier", "powers": "arithmetic"}
        for name, stall in stalls.items():
            with self.subTest(name):
                (kernel,) = self.sampled(name, "plain")["kernels"]
                self.assertEqual(kernel["achieved_source"], "measured")
                self.assertEqual((kernel["source_lines"][0]["line"], kernel["source_lines"][0]["stall"]), (line_of(name), stall))

    def test_a_graph_a_timed_loop_and_a_reset_have_samples(self) -> None:
        for way in "graph", "timed", "reset":
            with self.subTest(way):
                (kernel,) = self.sampled("gather", way)["kernels"]
                self.assertIsNotNone(kernel["bottleneck"])
                self.assertEqual(kernel["source_lines"][0]["waits_for"]["line"], line_of("gather's load"))

    def test_a_program_that_is_short_of_memory_gives_none(self) -> None:
        report = record("samples.full", example("hot_lines", "gather", "full")).report
        self.assertIsNone(report["kernels"][0]["samples"])
        self.assertIn("256 MiB", report["why_no_samples"])

    @needs("triton")
    @needs("cupy")
    def test_code_that_is_compiled_at_run_time_has_lines(self) -> None:
        report = record("samples.compiled", workload("compiled_kernels"), "--counter-budget", "5").report
        hottest = {kernel["name"]: kernel["source_lines"] for kernel in report["kernels"]}
        self.assertEqual(hottest["from_triton"][0]["line"], line_of("hot", HERE / "workloads/compiled_kernels.py"))
        self.assertEqual(hottest["from_nvrtc"][0]["line"], 4)
