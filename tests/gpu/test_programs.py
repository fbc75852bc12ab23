"""CUDA C++ programs whose launches are known, through each way in."""

import re
from collections import Counter

from tests.gpu.harness import (
    KEPT,
    LIBRARY,
    GpuTest,
    Recording,
    example,
    execute,
    plain_output,
    record,
    report_of,
)

WAYS = {"full": (), "cupti": ("--no-preload",), "light": ("--light",)}
EXAMPLE_LAUNCHES = {"vector_add": 40, "stencil": 100, "graph": 300, "streams": 4000}
GRAPH_GRIDS = {10: 2, 11: 1, 12: 1, 13: 1}
BUMP_GRIDS = {1: 3, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1, 20: 100, 21: 100, 22: 100, 23: 100, 30: 1} | GRAPH_GRIDS


def recorded(name: str, way: str = "full") -> Recording:
    return record(f"{name}.{way}", example(name), *WAYS[way])


def bump_grids(recording: Recording) -> Counter[int]:
    return Counter(
        {grid[0]: count for (name, grid, _), count in recording.counts().items() if "bump" in name}
    )


class Programs(GpuTest):
    def test_examples_keep_their_results_and_every_launch_is_counted(self) -> None:
        for name, launches in EXAMPLE_LAUNCHES.items():
            for way in WAYS:
                with self.subTest(name=name, way=way):
                    recording = recorded(name, way)
                    self.assert_whole(recording, "light" if way == "light" else "full")
                    self.assertEqual(recording.output, plain_output(example(name)))
                    self.assertEqual(recording.report["launches"], launches)
                    self.assertEqual(recording.counts(), recorded(name).counts())

    def test_every_kind_of_launch_is_seen_once(self) -> None:
        for name in ("launch_kinds", "launch_kinds_shared"):
            for way in WAYS:
                with self.subTest(name=name, way=way):
                    recording = recorded(name, way)
                    self.assert_whole(recording, "light" if way == "light" else "full")
                    self.assertEqual(recording.output, plain_output(example(name)))
                    self.assertEqual(bump_grids(recording), Counter(BUMP_GRIDS))
                    kernel = next(k for k in recording.report["kernels"] if k["short_name"] == "with_memory")
                    memory = [
                        kernel[f"{kind}_bytes"] for kind in ("static_shared", "dynamic_shared", "local")
                    ]
                    self.assertEqual(memory, [256, 512, 256])

    def test_rejected_launches_name_the_limit(self) -> None:
        limits = [
            "limit is 1024",
            "may be 0",
            "limit is 65535",
            "MaxDynamicSharedMemorySize",
            "__launch_bounds__",
        ]
        for way in WAYS:
            rejected = recorded("launch_kinds", way).report["rejected"]
            self.assertEqual(len(rejected), len(limits))
            for rejection, limit in zip(rejected, limits, strict=True):
                self.assertIn(limit, rejection["reason"])

    def test_direct_launches_are_measured_and_graph_kernels_estimated(self) -> None:
        for name, source in (("vector_add", "measured"), ("streams", "measured"), ("graph", "estimated")):
            # The default budget barely covers the wait for vector_add's first kernels.
            for kernel in record(f"{name}.counted", example(name), "--counter-budget", "1").report["kernels"]:
                self.assertEqual(kernel["achieved_source"], source, kernel["why_not_measured"])

    def test_a_launch_is_traced_to_its_function_and_line(self) -> None:
        for way in WAYS:
            site = recorded("stencil", way).report["kernels"][0]["call_site"]
            self.assertEqual(site["function"], "relax")
            with open("examples/stencil.cu") as source:
                self.assertIn("<<<", source.readlines()[site["line"] - 1])

    def test_launches_are_grouped_by_nvtx_range(self) -> None:
        for way in WAYS:
            ranges = report_of(str(recorded("stencil", way).trace), "--by", "range")["ranges"]
            self.assertEqual({r["name"]: r["launches"] for r in ranges}, {"warm up": 10, "solve": 90})

    def test_capture_range_keeps_only_what_lies_between_start_and_stop(self) -> None:
        for way, options in WAYS.items():
            recording = record(f"captured.{way}", example("launch_kinds"), "--capture-range", *options)
            self.assertEqual(bump_grids(recording), Counter(GRAPH_GRIDS))

    def test_a_window_ends_as_complete_while_the_program_runs_on(self) -> None:
        for way, options in WAYS.items():
            recording = record(f"window.{way}", example("server"), "--delay=2", "--duration=1.5", *options)
            self.assert_whole(recording, "light" if way == "light" else "full")
            self.assertEqual(recording.output, plain_output(example("server")))
            self.assertTrue(0 < recording.report["launches"] <= 1500, recording.report["launches"])

    def test_shapes_that_come_late_are_measured(self) -> None:
        recording = record("rests", example("server"))
        self.assert_whole(recording, "full")
        self.assertEqual(recording.output, plain_output(example("server")))
        self.assertEqual(
            [kernel["achieved_source"] for kernel in recording.report["kernels"]], ["measured"] * 7
        )

    def test_without_cupti_a_run_goes_on_in_the_light_mode(self) -> None:
        recording = record("no_cupti", example("graph"), WARPWISE_CUPTI="/nonexistent/libcupti.so")
        self.assert_whole(recording, "light")
        self.assertEqual(recording.counts(), recorded("graph").counts())
        self.assertIn("CUPTI cannot be loaded", recording.report["notes"][0])

    def test_the_library_alone_writes_a_trace(self) -> None:
        for variable in ("LD_PRELOAD", "CUDA_INJECTION64_PATH"):
            trace = str(KEPT / f"alone.{variable}.wwtrace")
            execute(*example("stencil"), WARPWISE_OUTPUT=trace, **{variable: LIBRARY})
            report = report_of(trace)
            self.assertEqual((report["complete"], report["mode"], report["launches"]), (True, "full", 100))

    def test_cuda_profile_writes_the_classic_log(self) -> None:
        for light in "01":
            log = KEPT / f"classic{light}_0.log"
            pattern = str(KEPT / f"classic{light}_%d.log")
            variables = {"CUDA_PROFILE": "1", "CUDA_PROFILE_LOG": pattern, "WARPWISE_LIGHT": light}
            execute(*example("vector_add"), LD_PRELOAD=LIBRARY, **variables)
            row = (
                r"^method=\[ _Z3add\w+ \] gputime=\[ [\d.]+ \] cputime=\[ [\d.]+ \] occupancy=\[ [\d.]+ \] $"
            )
            self.assertEqual(len(re.findall(row, log.read_text(), re.MULTILINE)), 40)

    def test_following_a_logs_advice_gives_a_log_that_names_the_cause(self) -> None:
        config = KEPT / "classic.cfg"
        options = "gridsize3d threadblocksize regperthread stasmemperblock dynsmemperblock achievedoccupancy"
        config.write_text("\n".join(options.split()))
        log = str(KEPT / "configured.log")
        for config_path, code in (("", "low-occupancy"), (str(config), "register-limit")):
            variables = {
                "COMPUTE_PROFILE_LOG": log,
                "COMPUTE_PROFILE_CSV": "1",
                "COMPUTE_PROFILE_CONFIG": config_path,
            }
            execute(
                *example("advice", "register-limit", "before"),
                LD_PRELOAD=LIBRARY,
                COMPUTE_PROFILE="1",
                **variables,
            )
            kernel = report_of(log)["kernels"][0]
            self.assertEqual([finding["code"] for finding in kernel["findings"]], [code])
        self.assertEqual(kernel["achieved_source"], "measured")
