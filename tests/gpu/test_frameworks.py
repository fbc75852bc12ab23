"""PyTorch, JAX and CuPy: the same results, and the same launches as ncu and in both modes."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from tests.gpu.harness import (
    KEPT,
    Command,
    GpuTest,
    NcuLaunch,
    Recording,
    Shape,
    execute,
    ncu_launches,
    needs,
    needs_ncu,
    plain_output,
    record,
    report_of,
    shape_of,
    weighted_mean,
    workload,
)

RESNET_STEP = workload("train", "--steps", "1")


def result_of(output: str) -> object:
    return json.loads(output)["result"]


class Frameworks(GpuTest):
    def assert_modes_agree(self, name: str, command: Command, *options: str, **variables: str) -> Recording:
        expected = result_of(plain_output(command))
        full = record(f"{name}.full", command, *options, **variables)
        light = record(f"{name}.light", command, "--light", *options, **variables)
        for recording, mode in ((full, "full"), (light, "light")):
            self.assert_whole(recording, mode)
            self.assertEqual(result_of(recording.output), expected)
        self.assertEqual(
            (full.counts() - light.counts(), light.counts() - full.counts()), (Counter(), Counter())
        )
        self.assertGreater(full.report["launches"], 10)
        print(f"{name}: {full.report['launches']} launches in both modes")
        return full

    @needs("torchvision")
    def test_pytorch_eager(self) -> None:
        self.assert_modes_agree("resnet50", workload("train"))

    @needs("torchvision")
    def test_pytorch_graphs(self) -> None:
        full = self.assert_modes_agree(
            "resnet50_graph", workload("train", "--mode", "graph"), "--no-counters"
        )
        self.assertGreater(sum(kernel["graph_launches"] for kernel in full.report["kernels"]), 1000)

    @needs("torchvision")
    def test_pytorch_compile(self) -> None:
        # Triton's autotuning launches as often as fits a stretch of time, so only the steps can be compared.
        command = workload("train", "--model", "mlp", "--mode", "compile")
        full = self.assert_modes_agree("mlp_compile", command, "--capture-range")
        self.assertTrue(any(kernel["name"].startswith("triton_") for kernel in full.report["kernels"]))

    @needs("jax")
    def test_jax(self) -> None:
        self.assert_modes_agree("jax", workload("jax_steps"))

    @needs("cupy")
    def test_cupy(self) -> None:
        self.assert_modes_agree("cupy", workload("cupy_steps"))

    @needs("torchvision")
    def test_torch_profiler_gets_its_trace_and_no_launch_is_missed(self) -> None:
        command = workload("train", "--model", "mlp", "--torch-profiler")
        plain = json.loads(plain_output(command))
        light = record("profiler.light", command, "--light")
        full = record("profiler.full", command)
        self.assert_whole(light, "light")
        self.assert_whole(full, "mixed")
        self.assertEqual(full.counts(), light.counts())
        for recording in (light, full):
            output = json.loads(recording.output)
            self.assertEqual(
                (output["result"], output["profiler_events"]), (plain["result"], plain["profiler_events"])
            )
        self.assertGreater(plain["profiler_events"], 10)

    @needs("torchvision")
    @needs_ncu
    def test_one_resnet_step_agrees_with_ncu(self) -> None:
        recording = record("resnet50_step", RESNET_STEP, "--capture-range", "--counter-budget", "20")
        reference: dict[Shape, list[NcuLaunch]] = defaultdict(list)
        for launch in ncu_launches("resnet50_step", RESNET_STEP):
            reference[launch.shape].append(launch)
        self.assert_whole(recording, "full")
        self.assertEqual(
            recording.counts(), Counter({shape: len(found) for shape, found in reference.items()})
        )

        errors = []
        for kernel in recording.report["kernels"]:
            launches = reference[shape_of(kernel)]
            self.assertEqual(kernel["achieved_source"], "measured", kernel["why_not_measured"])
            nearest = min(abs(launch.theoretical - kernel["theoretical_occupancy"]) for launch in launches)
            self.assertLess(nearest, 0.0001, kernel["name"])
            achieved = weighted_mean([(launch.achieved, launch.duration_ns) for launch in launches])
            errors.append((abs(kernel["achieved_occupancy"] - achieved), kernel["total_ns"]))
        print(
            f"{recording.report['launches']} launches, {len(errors)} configurations,",
            f"{100 * weighted_mean(errors):.2f} points from ncu",
        )
        self.assertLess(weighted_mean(errors), 0.005)

    @needs("torchvision")
    @needs_ncu
    def test_three_profilers_files_give_the_same_launches(self) -> None:
        def launches(path: Path) -> Counter[tuple[object, ...]]:
            counts: Counter[tuple[object, ...]] = Counter()
            for kernel in report_of(str(path))["kernels"]:
                counts[kernel["short_name"].split("<")[0], *shape_of(kernel)[1:]] += kernel["launches"]
            return counts

        ours = launches(record("three", RESNET_STEP, "--capture-range", "--no-counters").trace)
        execute(*RESNET_STEP, "--torch-profiler", "--chrome-trace", str(KEPT / "three.json"))
        ncu_launches("three", RESNET_STEP)
        self.assertEqual(launches(KEPT / "three.json"), ours)
        self.assertEqual(launches(KEPT / "three.ncu.csv"), ours)
