"""The account of memory, against PyTorch's and the driver's own figures."""

import json
from pathlib import Path

from tests.gpu.hangs import run_with_limit
from tests.gpu.harness import HERE, KEPT, WARPWISE, Command, GpuTest, Json, example, line_of, needs, record
from tests.gpu.harness import report_of, workload

PROGRAM = HERE / "programs/allocations.cu"
SCRIPT = HERE / "workloads/memory_steps.py"
MIB = 1 << 20


class Memory(GpuTest):
    def assert_dies(self, name: str, command: Command, cause: str, comment: str, source: Path) -> Json:
        trace = str(KEPT / f"memory.{name}.wwtrace")
        done = run_with_limit((WARPWISE, "run", "-o", trace, "--", *command))
        self.assertNotEqual(done.returncode, 0)
        failure: Json = report_of(trace)["memory"][0]["failures"][-1]
        found = (failure["fatal"], failure["cause"], failure["call_site"]["line"])
        self.assertEqual(found, (True, cause, line_of(comment, source)))
        return failure

    def assert_as_pytorch_counts(self, model: str, way: str, allocator: str = "") -> Json:
        name = f"memory.{model}.{way}.{allocator[:7]}"
        recording = record(name, workload("memory_steps", model, way), PYTORCH_CUDA_ALLOC_CONF=allocator)
        theirs = json.loads(recording.output)
        memory: Json = recording.report["memory"][0]
        self.assertEqual(memory["peak_tensor_bytes"], theirs["allocated_bytes.all.peak"])
        if not allocator.startswith("backend"):
            self.assertEqual(memory["tensors"], theirs["allocation.all.allocated"])
            others = memory["account"]["other_bytes"]
            self.assertEqual(memory["peak_reserved_bytes"] - others, theirs["reserved_bytes.all.peak"])
        self.assertEqual(memory["leaks"] != [], way == "leak")
        return memory

    def test_each_kind_of_allocation_adds_up_to_what_the_driver_has_left(self) -> None:
        recording = record("memory.kinds", example("allocations", "kinds"), "--no-counters")
        memory = recording.report["memory"][0]
        kinds = {holder["kind"] for holder in memory["at_peak"]}
        self.assertEqual(kinds, {"plain", "stream_ordered", "managed", "virtual", "array", "graph"})
        self.assertEqual(memory["peak_pinned_bytes"], 64 * MIB)
        self.assertAlmostEqual(memory["peak_reserved_bytes"] / int(recording.output), 1, delta=0.01)
        self.assertLess(memory["account"]["rest_bytes"], 64 * MIB)

    def test_a_leak_and_a_failure_in_cuda_have_their_lines(self) -> None:
        leaks = record("memory.leak", example("allocations", "leak")).report["memory"][0]["leaks"]
        found = [(leak["call_site"]["line"], leak["bytes_per_step"]) for leak in leaks]
        self.assertEqual(found, [(line_of("leak", PROGRAM), 16 * MIB)])
        cached = record("memory.cache", example("allocations", "cache")).report["memory"][0]
        self.assertEqual(cached["leaks"], [])
        failure = self.assert_dies("fail", example("allocations", "fail"), "live_data", "fails", PROGRAM)
        self.assertEqual(failure["live"][0]["call_site"]["line"], line_of("holds", PROGRAM))
        survived = record("memory.survive", example("allocations", "survive")).report["memory"][0]
        self.assertFalse(survived["failures"][0]["fatal"])

    @needs("torch")
    def test_an_eager_model_has_pytorchs_figures_and_each_role(self) -> None:
        roles = {holder["role"] for holder in self.assert_as_pytorch_counts("resnet50", "eager")["at_peak"]}
        self.assertLessEqual({"parameters", "forward", "optimiser"}, roles)

    @needs("torch")
    def test_a_compiled_model_has_pytorchs_figures(self) -> None:
        self.assert_as_pytorch_counts("mlp", "compile")

    @needs("torch")
    def test_a_model_in_a_graph_has_pytorchs_figures(self) -> None:
        self.assert_as_pytorch_counts("transformer", "graph")

    @needs("torch")
    def test_expandable_segments_have_pytorchs_figures(self) -> None:
        self.assert_as_pytorch_counts("transformer", "eager", "expandable_segments:True")

    @needs("torch")
    def test_the_asynchronous_back_end_has_pytorchs_peak(self) -> None:
        self.assert_as_pytorch_counts("transformer", "eager", "backend:cudaMallocAsync")

    @needs("torch")
    def test_a_pool_with_its_own_allocator_is_counted_once(self) -> None:
        command = workload("memory_pool", *example("libpool_plugin.so"))
        memory = record("memory.pool", command).report["memory"][0]
        self.assertEqual((memory["peak_tensor_bytes"], memory["peak_bytes"]), (1024 * MIB, 1024 * MIB))

    @needs("torch")
    def test_a_leak_in_pytorch_has_its_line(self) -> None:
        (leak,) = self.assert_as_pytorch_counts("mlp", "leak")["leaks"]
        self.assertEqual(leak["call_site"]["line"], line_of("leak", SCRIPT))
        self.assertEqual(leak["bytes_per_step"], 4 * MIB)

    @needs("torch")
    def test_a_limit_in_pytorch_is_the_cause(self) -> None:
        self.assert_dies("limit", workload("memory_steps", "mlp", "limit"), "limit", "limit", SCRIPT)

    @needs("torch")
    def test_fragmentation_in_pytorch_is_the_cause(self) -> None:
        cause = "fragmentation"
        self.assert_dies(cause, workload("memory_steps", "mlp", cause), cause, cause, SCRIPT)
