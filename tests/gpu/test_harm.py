"""Programs that a profiler can crash, stall or miss."""

import os
import shutil
import unittest

from tests.gpu.harness import WARPWISE, GpuTest, example, execute, needs, plain_output, record, workload
from tests.gpu.tuner import tune

MODES = {"full": (), "light": ("--light",)}


class Recorded(GpuTest):
    def test_a_launch_from_a_small_stack(self) -> None:
        for mode, options in MODES.items():
            for kib in ("32", "64"):
                with self.subTest(mode=mode, kib=kib):
                    recording = record("fiber", example("fiber_stack", kib), *options)
                    self.assertEqual((recording.output, recording.report["launches"]), ("sum 1024\n", 100))
                    self.assertIn("task", recording.report["kernels"][0]["call_site"]["function"])
        kernel = record("fiber", example("fiber_stack", "64")).report["kernels"][0]
        self.assertEqual(kernel["achieved_source"], "measured")

    def test_a_kernel_that_waits_for_a_later_one_is_served(self) -> None:
        for mode, options in MODES.items():
            for words in ((), ("default",)):
                with self.subTest(mode=mode, words=words):
                    recording = record("waits", example("waits_for_kernel", *words), *options)
                    self.assertEqual(recording.output, "served\n")
                    self.assert_whole(recording, mode)

    def test_workers_that_leave_by_exit_lose_nothing(self) -> None:
        for mode, options in MODES.items():
            recording = record("pool", example("worker_pool"), *options)
            self.assert_whole(recording, mode)
            self.assertEqual(recording.report["launches"], 100)

    def test_a_plugin_with_deep_binding_is_recorded_or_named(self) -> None:
        command = example("deep_bind", os.path.abspath(*example("libdeep_bind_plugin.so")))
        recording = record("deep", command)
        self.assert_whole(recording, "full")
        self.assertEqual(recording.report["launches"], 20)
        self.assertIn("RTLD_DEEPBIND", str(record("deep", command, "--light").report["why_incomplete"]))

    def test_launches_from_the_device_are_said_to_be_left_out(self) -> None:
        for options in MODES.values():
            report = record("nested", example("nested_launch"), *options).report
            self.assertEqual(report["launches"], 5)
            self.assertIn("launches from the device are not counted", str(report["notes"]))

    def test_an_updated_graph_is_paired_as_the_driver_pairs_it(self) -> None:
        for options in MODES.values():
            counts = record("update", example("driver_rules", "update"), *options).counts()
            self.assertEqual({grid[0] for _, grid, _ in +counts}, {12, 13})

    def test_no_capture_on_another_thread_is_spoiled(self) -> None:
        command = example("driver_rules", "capture")
        self.assertEqual(record("capture", command).output, "0 spoiled\n")
        self.assertEqual(set(tune("capture", command, "--runs", "2").outputs.splitlines()), {"0 spoiled"})

    @needs("torch")
    @unittest.skipUnless(shutil.which("torchrun"), "torchrun is not on the PATH")
    def test_one_run_takes_both_ranks_of_torchrun(self) -> None:
        launcher = "torchrun --nproc-per-node 2 --master-addr 127.0.0.1".split()
        recording = record("ranks", (*launcher, workload("ranks")[1]))
        self.assert_whole(recording, "full")
        ranks = recording.report["ranks"]
        self.assertEqual([rank["rank"] for rank in ranks], [0, 1])
        self.assertGreater(min(rank["launches"] for rank in ranks), 10)


class Tuned(GpuTest):
    def test_a_launch_from_a_small_stack(self) -> None:
        command = example("fiber_stack", "32")
        tuning = tune("fiber", command, "--runs", "2")
        self.assertEqual(set(tuning.outputs.splitlines()), {"sum 1024"})
        self.assertGreater(len(tuning.plan["search"][0]["trials"]), 1)
        self.assertEqual(execute(WARPWISE, "apply", tuning.path, "--", *command).stdout, "sum 1024\n")

    def test_a_kernel_that_waits_for_a_later_one_is_served(self) -> None:
        tuning = tune("waits", example("waits_for_kernel"), "--runs", "2", "--unproved")
        self.assertEqual(set(tuning.outputs.splitlines()), {"served"}, tuning.messages)

    def test_a_pointer_just_past_pinned_memory_has_that_put_back(self) -> None:
        tuning = tune("past", example("driver_rules", "past_pinned"))
        self.assertEqual(set(tuning.outputs.splitlines()), {"counted 1"})
        self.assertGreater(len(tuning.plan["search"][0]["trials"]), 1)

    def test_a_kernel_that_prints_through_a_pointer_is_not_replayed(self) -> None:
        tuning = tune("print", example("driver_rules", "print"), "--unproved")
        self.assertEqual(tuning.outputs, "said 1\n" * 2)
        self.assertIn("may print", tuning.messages)

    def test_memory_that_is_exported_as_a_dma_buf_is_not_replayed(self) -> None:
        command = example("driver_rules", "dma_buf")
        if plain_output(command) != "exported\n":
            self.skipTest("this machine cannot export a dma-buf")
        self.assertIn("shares GPU memory", tune("dma_buf", command).messages)
