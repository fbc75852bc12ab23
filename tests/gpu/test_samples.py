"""Samples inside kernels."""

import shlex

from tests.gpu.harness import HERE, GpuTest, Json, example, held_ns, line_of, needs, plain_output, record
from tests.gpu.harness import workload

KERNELS = HERE / "programs/hot_line_kernels.cuh"


def cause_of(line: Json) -> int:
    return int((line["waits_for"] or line)["line"])


class Samples(GpuTest):
    def sampled(self, name: str, way: str) -> Json:
        recording = record(f"samples.{name}.{way}", example("hot_lines", name, way))
        self.assert_whole(recording, "full")
        self.assertEqual(recording.output, plain_output(example("hot_lines", name, "plain")))
        wall_ns = recording.report["runs"][0]["wall_ns"]
        self.assertLess(held_ns(recording.report["time"][0]), 0.7e9 + 0.02 * wall_ns)
        kernel: Json = recording.report["kernels"][0]
        return kernel

    def test_each_kernel_has_its_hottest_line_and_stall(self) -> None:
        for name, stalls in (
            ("doubles", ["arithmetic"]),
            ("conflicts", ["shared_memory"]),
            ("atomics", ["memory"]),
            ("barrier", ["barrier"]),
            ("powers", ["issue", "arithmetic"]),  # which have about the same share
        ):
            with self.subTest(name):
                kernel = self.sampled(name, "plain")
                self.assertEqual(kernel["achieved_source"], "measured")
                hottest = kernel["source_lines"][0]
                self.assertEqual(cause_of(hottest), line_of(name, KERNELS))
                self.assertIn(hottest["stall"], stalls)

    def test_a_graph_a_timed_loop_and_a_reset_have_samples(self) -> None:
        for way in "graph", "timed", "reset":
            with self.subTest(way):
                kernel = self.sampled("gather", way)
                self.assertIsNotNone(kernel["bottleneck"])
                self.assertEqual(kernel["source_lines"][0]["line"], line_of("gather", KERNELS))
                self.assertEqual(cause_of(kernel["source_lines"][0]), line_of("gather's load", KERNELS))

    def test_a_program_that_is_short_of_memory_gives_none(self) -> None:
        report = record("samples.full", example("hot_lines", "gather", "full")).report
        self.assertIsNone(report["kernels"][0]["samples"])
        self.assertIn("256 MiB", report["why_no_samples"])

    def test_ranks_that_share_a_gpu_take_turns(self) -> None:
        names = "doubles", "barrier"
        ranks = [
            f"WORLD_SIZE=2 RANK={rank} {shlex.join(example('hot_lines', name, 'long'))} &"
            for rank, name in enumerate(names)
        ]
        report = record("samples.ranks", ("sh", "-c", " ".join(ranks) + " wait")).report
        lines = {kernel["short_name"]: kernel["source_lines"] for kernel in report["kernels"]}
        for name in names:
            self.assertEqual(cause_of(lines[name][0]), line_of(name, KERNELS))

    @needs("numba")
    @needs("triton")
    @needs("cupy")
    def test_code_that_is_compiled_at_run_time_has_lines(self) -> None:
        report = record("samples.compiled", workload("compiled_kernels")).report
        lines = {kernel["short_name"]: kernel["source_lines"] for kernel in report["kernels"]}
        source = HERE / "workloads/compiled_kernels.py"
        self.assertEqual(lines["from_triton"][0]["line"], line_of("hot", source))
        self.assertEqual(lines["from_nvrtc"][0]["line"], 4)
        of_numba = next(found for name, found in lines.items() if "from_numba" in name)
        self.assertEqual(of_numba[0]["line"], line_of("hot in Numba", source))
