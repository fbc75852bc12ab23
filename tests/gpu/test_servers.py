"""Servers, and ranks that communicate."""

import json
import subprocess
import time

from tests.gpu.harness import KEPT, WARPWISE, GpuTest, Json, Recording, example, execute, needs, record
from tests.gpu.harness import report_of, workload


def serving(*arguments: str, options: tuple[str, ...] = ()) -> Recording:
    return record("serving." + ".".join(arguments), example("serving", *arguments), *options)


def compared(base: Recording, new: Recording) -> Json:
    command = (WARPWISE, "compare", "--format", "json", str(base.trace), str(new.trace))
    comparison: Json = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return comparison


class Servers(GpuTest):
    def test_a_kernel_that_starts_early_has_only_the_time_that_it_adds(self) -> None:
        early = serving("dependent", "1")
        self.assertIn("dependent launch", " ".join(early.report["notes"]))
        layer, tail = early.report["kernels"]
        self.assertLess(tail["total_ns"], layer["total_ns"] / 10)
        self.assertEqual(tail["findings"], [])

    def test_windows_are_compared_by_their_steps(self) -> None:
        window = ("--delay=2", "--duration=0.3")
        slow, fast = (serving("serve", cycles, options=window) for cycles in ("2000000", "1600000"))
        self.assertEqual(compared(slow, fast)["outcome"], "pass")
        self.assertEqual(compared(fast, slow)["outcome"], "fail")

    def test_a_window_that_ends_during_sampling_does_not_hang_the_program(self) -> None:
        for attempt in range(12):
            report = serving("serve", str(1_000_000 + attempt), options=("--delay=1", "--duration=1")).report
            self.assertTrue(report["complete"], report["why_incomplete"])
            self.assertIsNotNone(report["kernels"][0]["samples"], report["why_no_samples"])

    def test_each_piece_of_a_batch_is_a_copy(self) -> None:
        for pieces in 8, 512:
            (copies,) = serving("batch", str(pieces)).report["transfers"]
            self.assertEqual((copies["count"], copies["bytes"]), (20 * pieces, 160 << 20))

    def test_top_shows_a_running_program(self) -> None:
        trace = KEPT / "top.wwtrace"
        command = (WARPWISE, "run", "-q", "-o", str(trace), "--", *example("serving", "serve", "2000000"))
        with subprocess.Popen(command):
            time.sleep(2.5)
            screen = execute(WARPWISE, "top", str(trace)).stdout
        self.assertRegex(screen, r"(?s)serving \(pid.* 1\.\d\d ms .*layer")
        self.assertNotIn("ended", screen)

    @needs("torch")
    def test_nccl_runs_between_two_ranks_eagerly_and_in_a_graph(self) -> None:
        launcher = "torchrun --nproc-per-node 2 --master-addr 127.0.0.1".split()
        for port, way in enumerate(("eager", "graph"), 29611):
            with self.subTest(way):
                command = (*launcher, f"--master-port={port}", *workload("collectives", way)[1:])
                recording = record(f"collectives.{way}", command)
                self.assertEqual(float(recording.output.split()[-1]), 21 * 3 * 1024)
                self.assert_whole(recording, "full")
                of_nccl = [kernel for kernel in recording.report["kernels"] if "AllReduce" in kernel["name"]]
                self.assertEqual(sum(kernel["launches"] for kernel in of_nccl), 2 * 21)
                ranges = report_of(str(recording.trace), "--by", "range")["ranges"]
                self.assertIn("ncclAllReduce" if way == "eager" else None, [one["name"] for one in ranges])
                for rank in recording.report["time"]:
                    self.assertGreater(rank["exposed_communication_ns"], 0)
