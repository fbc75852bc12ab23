"""The Python package on a real GPU, where its wheel is installed."""

import json
import sys
import tempfile

from tests.gpu.harness import KEPT, GpuTest, execute, needs, report_of, workload
from tests.python.notebook import notebook


class Package(GpuTest):
    def parts_of(self, framework: str) -> None:
        trace = KEPT / f"parts.{framework}.wwtrace"
        trace.unlink(missing_ok=True)
        found = json.loads(execute(*workload("parts", framework, str(trace))).stdout)
        first, second = found["parts"]
        self.assertEqual([(part["complete"], part["mode"]) for part in found["parts"]], [(True, "full")] * 2)
        self.assertEqual(second["launches"], 2 * first["launches"])
        self.assertAlmostEqual(second["gpu_ns"] / first["gpu_ns"], 2, delta=0.5)
        if framework == "graph":
            self.assertIn("first ran before sampling began", str(first["notes"]))
        else:
            self.assertTrue(any(kernel["bottleneck"] for kernel in first["kernels"]), first["notes"])
        self.assertGreater(report_of(str(trace))["time"][0]["idle_by_cause"]["unknown"], 0)
        self.assertEqual(len(found["folders"]), 1, found["folders"])
        self.assertIn("-packages/nvidia/", found["folders"][0])

    @needs("warpwise")
    @needs("torch")
    def test_parts_of_pytorch_use_the_cupti_that_it_brought(self) -> None:
        self.parts_of("torch")

    @needs("warpwise")
    @needs("torch")
    def test_a_part_waits_for_its_graphs(self) -> None:
        self.parts_of("graph")

    @needs("warpwise")
    @needs("jax")
    def test_parts_of_jax_use_the_cupti_that_it_brought(self) -> None:
        self.parts_of("jax")

    @needs("warpwise")
    @needs("torch")
    def test_the_module_records_a_whole_program(self) -> None:
        import warpwise

        trace = str(KEPT / "module.wwtrace")
        program = "import torch; print(torch.ones(4, device='cuda').sum().item())"
        execute(sys.executable, "-m", "warpwise", "run", "-o", trace, "--", sys.executable, "-c", program)
        self.assertEqual([warpwise.load(trace)[key] for key in ("mode", "launches")], ["full", 2])

    @needs("warpwise")
    @needs("torch")
    @needs("ipykernel")
    def test_a_cell_shows_its_page_unless_cuda_came_first(self) -> None:
        start = "import torch\nx = torch.ones(1 << 24, device='cuda')"
        with tempfile.TemporaryDirectory() as folder, notebook(folder) as run:
            run("%load_ext warpwise\n" + start)
            outputs = run("%%warpwise\nfor _ in range(9):\n    x.sin_()")
            (KEPT / "cell.txt").write_text(str(outputs.get("text/plain", outputs)))
            self.assertIn("&quot;launches&quot;:9,", outputs["text/html"])
        with tempfile.TemporaryDirectory() as folder, notebook(folder) as run:
            run(start)
            self.assertIn("restart the kernel", run("%load_ext warpwise")["stderr"])
