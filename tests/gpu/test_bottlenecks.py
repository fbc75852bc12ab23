"""Kernels that were written to have one bottleneck or one finding get it from the real counters."""

from tests.gpu.harness import GpuTest, Json, cases_of, example, needs, record, workload


def costliest_kernel(program: str, case: str) -> Json:
    name = f"{program}.{case.replace('/', '.')}"
    kernel: Json = record(name, example(program, case, "before")).report["kernels"][0]
    return kernel


class Bottlenecks(GpuTest):
    def test_each_case_has_its_bottleneck(self) -> None:
        cases = cases_of("bottlenecks")
        self.assertGreaterEqual(len(cases), 16)
        for case in cases:
            with self.subTest(case=case):
                kernel = costliest_kernel("bottlenecks", case)
                self.assertEqual(kernel["bottleneck"], case.split("/")[0], kernel["bottleneck_reason"])
                if kernel["bottleneck"] == "latency":
                    self.assertIsNotNone(kernel["barrier_stalls"], "the second set was not read")

    def test_no_verdict_silences_the_advice_that_helps(self) -> None:
        for code in cases_of("advice"):
            with self.subTest(code=code):
                kernel = costliest_kernel("advice", code)
                codes = [found["code"] for found in kernel["findings"]]
                self.assertIn(code, codes, kernel["bottleneck_reason"])

    @needs("torchvision")
    def test_a_frameworks_costly_kernels_get_verdicts_and_most_get_counters(self) -> None:
        report = record("bottlenecks.resnet50", workload("train", "--steps", "40")).report
        for kernel in report["kernels"][:3]:
            self.assertIsNotNone(kernel["bottleneck"], kernel["short_name"])
        # How far the budget reaches varies from run to run.
        measured = [kernel for kernel in report["kernels"] if kernel["dram_throughput"] is not None]
        self.assertGreater(sum(kernel["total_ns"] for kernel in measured), 0.5 * report["gpu_ns"])
        judged = [kernel for kernel in report["kernels"] if kernel["bottleneck"]]
        self.assertGreater(sum(kernel["total_ns"] for kernel in judged), 0.85 * report["gpu_ns"])
