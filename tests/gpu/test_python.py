"""Python's whole paths, PyTorch's operators, and samples of the host."""

import json

from tests.gpu.harness import GpuTest, execute, needs, record, report_of, workload


def time_by_operator(path: str) -> dict[str, int]:
    return {entry["name"]: entry["gpu_ns"] for entry in report_of(path, "--by", "operator")["operators"]}


class Python(GpuTest):
    @needs("torchvision")
    def test_kernel_time_by_operator_agrees_with_torch_profiler(self) -> None:
        for model in "efficientnet_b0", "swin_s":
            with self.subTest(model):
                theirs = json.loads(execute(*workload("operator_steps", model, "--torch-profiler")).stdout)
                recording = record(model, workload("operator_steps", model), "--capture-range")
                ours = time_by_operator(str(recording.trace))
                apart_ns = sum(abs(ours.get(name, 0) - theirs.get(name, 0)) for name in {*ours, *theirs})
                print(f"\n{model}: {apart_ns / sum(theirs.values()):.1%} apart", end="")
                self.assertLess(apart_ns, 0.03 * sum(theirs.values()))

    @needs("torch")
    def test_each_fault_of_the_host_is_named_with_its_function(self) -> None:
        faults = {"transform": "running", "write": "io", "collect": "gc", "load": "loader", "hog": "gil"}
        for function, state in faults.items():
            with self.subTest(function):
                recording = record(f"host.{function}", workload("host_faults", function), "--capture-range")
                (time,) = recording.report["time"]
                self.assertGreater(time["host_code_by_state"][state], time["idle_by_cause"]["host_code"] / 2)
                hotspot = time["host_hotspots"][state]
                self.assertEqual(hotspot["place"]["function"], function)

    @needs("torch")
    def test_inductors_autotuning_gives_no_steps(self) -> None:
        command = workload("train", "--model", "transformer", "--mode", "compile", "--steps", "20")
        report = record("autotuning", command, TORCHINDUCTOR_FORCE_DISABLE_CACHES="1").report
        self.assertAlmostEqual(report["steps"]["count"], 23, delta=2)
        self.assertTrue(any(kernel["autotuning"] for kernel in report["kernels"]))
        self.assertFalse(report["kernels"][0]["autotuning"])

    @needs("torch")
    def test_start_up_cudnns_search_and_a_graphs_operators_are_named(self) -> None:
        command = workload("train", "--mode", "graph", "--cudnn-benchmark", "--steps", "20")
        recording = record("search_and_graph", command, "--no-counters")
        (time,) = recording.report["time"]
        self.assertGreater(time["startup_by_state"]["import"], time["startup_ns"] / 3)
        calls = report_of(str(recording.trace), "--by", "call")["calls"]

        def launches_under(name: str) -> int:
            return sum(call["launches"] for call in calls if call["name"] == name)

        self.assertGreater(launches_under("cuDNN's search"), 100)
        self.assertTrue(any(kernel["autotuning"] for kernel in recording.report["kernels"]))
        in_graphs = sum(kernel["graph_launches"] for kernel in recording.report["kernels"])
        # Beginning a capture launches two kernels of its own.
        self.assertAlmostEqual(launches_under("as_graph"), in_graphs, delta=4)
